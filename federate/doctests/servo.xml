<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Servo</name>
        <attribute><name>Angle</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
        <attribute><name>Command</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
      </objectClass>
    </objectClass>
  </objects>
</objectModel>
