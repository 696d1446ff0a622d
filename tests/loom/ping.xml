<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <interactions>
    <interactionClass>
      <name>HLAinteractionRoot</name>
      <interactionClass>
        <name>Ping</name>
        <transportation>HLAreliable</transportation>
        <order>TimeStamp</order>
      </interactionClass>
    </interactionClass>
  </interactions>
</objectModel>
