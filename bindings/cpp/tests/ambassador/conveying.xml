<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <switches>
    <conveyRegionDesignatorSets isEnabled="true"/>
    <conveyProducingFederate isEnabled="true"/>
  </switches>
</objectModel>
