# With RTI_USE_64BIT_LONGS, the standard's Integer64 is `long` ("l" in a symbol's name) instead of
# `long long` ("x"). Both are passed alike, so each such function is exported under both names.
# Below, @ stands for that letter.
set(symbols
  N8rti1516e16HLAinteger64TimeC1E@
  N8rti1516e16HLAinteger64TimeC2E@
  N8rti1516e16HLAinteger64Time7setTimeE@
  NK8rti1516e16HLAinteger64Timecv@Ev
  N8rti1516e20HLAinteger64IntervalC1E@
  N8rti1516e20HLAinteger64IntervalC2E@
  N8rti1516e20HLAinteger64Interval11setIntervalE@
  NK8rti1516e20HLAinteger64Intervalcv@Ev
  N8rti1516e23HLAinteger64TimeFactory15makeLogicalTimeE@
  N8rti1516e23HLAinteger64TimeFactory23makeLogicalTimeIntervalE@)
foreach(class 8rti1516e14HLAinteger64BE 8rti1516e14HLAinteger64LE)
  foreach(member C1ERK@ C2ERK@ C1EP@ C2EP@ aSE@ 3setE@ 14setDataPointerEP@)
    list(APPEND symbols N${class}${member})
  endforeach()
  list(APPEND symbols NK${class}cv@Ev)
endforeach()

foreach(symbol IN LISTS symbols)
  string(REPLACE @ l alias ${symbol})
  string(REPLACE @ x original ${symbol})
  target_link_options(rti1516e PRIVATE LINKER:--defsym=_Z${alias}=_Z${original})
endforeach()
