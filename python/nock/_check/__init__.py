"""This package holds the conformance tests that `nock check` runs on another library.

`producer` and `consumer` list the cases, and `case` runs each in a process of its own.
"""
