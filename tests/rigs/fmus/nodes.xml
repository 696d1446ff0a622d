<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects>
    <objectClass>
      <name>HLAobjectRoot</name>
      <objectClass>
        <name>Node</name>
        <attribute><name>Y</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
        <attribute><name>Integral</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
        <attribute><name>InitialU</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
        <attribute><name>Time</name><dataType>HLAfloat64BE</dataType><order>TimeStamp</order></attribute>
        <attribute><name>Signed</name><dataType>HLAinteger64BE</dataType><order>TimeStamp</order></attribute>
        <attribute><name>Unsigned</name><dataType>Unsigned64</dataType><order>TimeStamp</order></attribute>
        <attribute><name>Flag</name><dataType>HLAboolean</dataType><order>TimeStamp</order></attribute>
      </objectClass>
    </objectClass>
  </objects>
  <dataTypes>
    <simpleDataTypes>
      <simpleData><name>Unsigned64</name><representation>HLAunsignedInteger64BE</representation></simpleData>
    </simpleDataTypes>
  </dataTypes>
</objectModel>
