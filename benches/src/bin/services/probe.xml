<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Probe</name>
        <attribute>
          <name>Payload</name>
          <dimensions><dimension>X</dimension></dimensions>
          <transportation>HLAreliable</transportation>
          <order>TimeStamp</order>
        </attribute>
      </objectClass>
    </objectClass>
  </objects>
  <dimensions>
    <dimension><name>X</name><upperBound>1000000000</upperBound></dimension>
  </dimensions>
</objectModel>
