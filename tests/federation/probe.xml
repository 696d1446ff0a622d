<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Probe</name>
        <attribute>
          <name>Reliable</name>
          <dataType>HLAopaqueData</dataType>
          <transportation>HLAreliable</transportation>
          <order>TimeStamp</order>
        </attribute>
        <attribute>
          <name>BestEffort</name>
          <dataType>HLAopaqueData</dataType>
          <transportation>HLAbestEffort</transportation>
          <order>Receive</order>
        </attribute>
      </objectClass>
    </objectClass>
  </objects>
</objectModel>
