"""The engine: a process that joins the amplifier, the presenter, the pipeline and the outputs.

A UI holds a `handle.Engine`, and exchanges `messages` with it. In the process, `serve` connects to
the amplifier, and then runs `calibration` and `live` on request. `ControlLoop.run_once`, in
`control`, takes a sample from the amplifier to the outputs.
"""
