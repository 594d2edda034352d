<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="strain" tests="3" failures="0" errors="0" skipped="1" time="0.501">
  <testsuite name="interp" tests="3" failures="0" errors="0" skipped="1" time="0.501">
    <properties>
      <property name="subject" value="interp 0.1.0 (isa avx2, llvm 21.1.8, reference LibTorch 2.14.1, sanitizer address)"/>
      <property name="seed" value="5"/>
    </properties>
    <testcase classname="strain.interp" name="campaign"><system-out>40 graphs: 39 agree, 0 undecided, 0 unsupported, 1 failing</system-out></testcase>
    <testcase classname="strain.interp" name="001 wrong strides in add (pass choose-layouts)"><skipped message="known"/></testcase>
    <testcase classname="strain.interp" name="002 wrong values in expand_copy (pass simplify-views)"></testcase>
  </testsuite>
</testsuites>
