"""The conformance tests that `nock check` runs on another library's Arrow producer or consumer.

`producer` and `consumer` list the cases, and `case` runs each in a process of its own.
"""
