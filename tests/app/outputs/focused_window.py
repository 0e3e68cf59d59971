def focused_window(connection, by_pointer):
    """In a child process: a window that gets the keys and, like pyglet's, states no owner."""
    from Xlib import X
    from Xlib.display import Display

    server = Display()
    window = server.screen().root.create_window(
        0, 0, 50, 50, 0, X.CopyFromParent, override_redirect=True
    )
    window.map()
    window.warp_pointer(5, 5)
    server.set_input_focus(
        X.PointerRoot if by_pointer else window, X.RevertToPointerRoot, X.CurrentTime
    )
    server.sync()
    connection.send("focused")
    connection.recv()
