"""What PsychoPy does not offer: staying on top, whether a window can be seen, and a key's state.

Each class takes a pyglet window, whose native handle pyglet has no public name for.
"""
