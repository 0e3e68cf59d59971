"""The engine: a process that joins the amplifier, the presenter, the pipeline and the outputs.

A UI holds a `handle.Engine`, and speaks `messages` to it. In the process, `serve` connects
and then runs `calibration` and `live` on request. One sample's way to a command is `Control.turn`.
"""
