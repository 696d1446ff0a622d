<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <modelIdentification>
    <name>Servo</name>
    <type>FOM</type>
    <description>A position servo.</description>
  </modelIdentification>
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Servo</name>
        <attribute>
          <name>Angle</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In radians.</semantics>
        </attribute>
        <attribute>
          <name>Target</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>The angle that is wanted, in radians.</semantics>
        </attribute>
        <attribute>
          <name>Command</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>The share of the full drive, from -1 to 1.</semantics>
        </attribute>
      </objectClass>
    </objectClass>
  </objects>
</objectModel>
