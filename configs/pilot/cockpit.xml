<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <modelIdentification>
    <name>Cockpit</name>
    <type>FOM</type>
    <description>What a pilot moves and sees.</description>
  </modelIdentification>
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Controls</name>
        <attribute>
          <name>Aileron</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>From -1 to 1, about the trim; right is positive.</semantics>
        </attribute>
        <attribute>
          <name>Elevator</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>From -1 to 1, about the trim; nose down is positive.</semantics>
        </attribute>
        <attribute>
          <name>Rudder</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>From -1 to 1, about the trim; left is positive.</semantics>
        </attribute>
        <attribute>
          <name>Throttle</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>From 0 to 1.</semantics>
        </attribute>
        <attribute>
          <name>Engaged</name><dataType>HLAboolean</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>False while these controls are to be ignored.</semantics>
        </attribute>
      </objectClass>
      <objectClass>
        <name>FlightData</name>
        <attribute>
          <name>Latitude</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>Geodetic, in radians.</semantics>
        </attribute>
        <attribute>
          <name>Longitude</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In radians.</semantics>
        </attribute>
        <attribute>
          <name>Altitude</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In feet above the sea.</semantics>
        </attribute>
        <attribute>
          <name>Roll</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In radians.</semantics>
        </attribute>
        <attribute>
          <name>Pitch</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In radians.</semantics>
        </attribute>
        <attribute>
          <name>Heading</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>True, in radians.</semantics>
        </attribute>
        <attribute>
          <name>RollRate</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In radians per second.</semantics>
        </attribute>
        <attribute>
          <name>PitchRate</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In radians per second.</semantics>
        </attribute>
        <attribute>
          <name>Airspeed</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>Calibrated, in knots.</semantics>
        </attribute>
        <attribute>
          <name>Climb</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>In feet per second.</semantics>
        </attribute>
        <attribute>
          <name>Rpm</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>Of the engine.</semantics>
        </attribute>
        <attribute>
          <name>Throttle</name><dataType>HLAfloat64BE</dataType>
          <transportation>HLAreliable</transportation><order>TimeStamp</order>
          <semantics>From 0 to 1.</semantics>
        </attribute>
      </objectClass>
    </objectClass>
  </objects>
  <interactions>
    <interactionClass>
      <name>HLAinteractionRoot</name>
      <interactionClass>
        <name>Reset</name>
        <transportation>HLAreliable</transportation><order>TimeStamp</order>
        <semantics>Puts the aircraft back in trimmed flight.</semantics>
      </interactionClass>
    </interactionClass>
  </interactions>
</objectModel>
