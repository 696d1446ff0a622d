<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Rover</name>
        <attribute><name>Speed</name><transportation>HLAreliable</transportation><order>TimeStamp</order></attribute>
        <attribute><name>Noise</name><transportation>HLAbestEffort</transportation><order>Receive</order></attribute>
      </objectClass>
    </objectClass>
  </objects>
  <interactions>
    <interactionClass>
      <name>HLAinteractionRoot</name>
      <interactionClass><name>Honk</name><transportation>HLAreliable</transportation><order>Receive</order></interactionClass>
    </interactionClass>
  </interactions>
</objectModel>
