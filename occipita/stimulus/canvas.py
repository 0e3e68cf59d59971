"""Draw boxes and texts in the current OpenGL window, in two calls however many there are."""

import ctypes

import numpy as np
from pyglet import gl

from occipita.core.arrays import Floats
from occipita.stimulus.lettering import rasterise
from occipita.stimulus.picture import Text

CORNERS = [0, 1, 2, 1, 2, 3, 0, 3]  # a box's columns, as x and y of each corner in turn
CACHED_TEXTS = 200  # texts that are no longer shown stay ready, up to this many


class GlCanvas:
    """Draws in pixels from the top left corner, and caches each text as a texture."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._textures: dict[Text, tuple[int, gl.GLuint]] = {}  # a display list and its texture
        self._shown: dict[tuple[int, int], Text] = {}  # by place
        self._lists = np.empty(0, np.uint32)
        gl.glUseProgram(0)
        gl.glDisable(gl.GL_DEPTH_TEST)
        gl.glDisable(gl.GL_DITHER)
        gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)

    def draw(self, boxes: Floats, texts: list[Text], new_texts: float = np.inf) -> None:
        """Draw `boxes` (n, 7) and `texts`.

        At most `new_texts` are rasterised in this call, to bound a frame's work. The places of the
        others keep their old text until a later call.
        """
        if texts != list(self._shown.values()):
            self._prepare(texts, new_texts)
        gl.glMatrixMode(gl.GL_PROJECTION)
        gl.glLoadIdentity()
        gl.glOrtho(0, self._size[0], self._size[1], 0, -1, 1)
        gl.glMatrixMode(gl.GL_MODELVIEW)
        gl.glLoadIdentity()

        corners = np.ascontiguousarray(boxes[:, CORNERS], np.float32)
        colours = np.repeat(boxes[:, 4:].astype(np.float32), 4, axis=0)
        gl.glEnableClientState(gl.GL_VERTEX_ARRAY)
        gl.glEnableClientState(gl.GL_COLOR_ARRAY)
        gl.glVertexPointer(2, gl.GL_FLOAT, 0, corners.ctypes.data)
        gl.glColorPointer(3, gl.GL_FLOAT, 0, colours.ctypes.data)
        gl.glDrawArrays(gl.GL_QUADS, 0, len(colours))
        gl.glDisableClientState(gl.GL_COLOR_ARRAY)
        gl.glDisableClientState(gl.GL_VERTEX_ARRAY)

        gl.glEnable(gl.GL_TEXTURE_2D)
        gl.glCallLists(len(self._lists), gl.GL_UNSIGNED_INT, self._lists.ctypes.data)
        gl.glDisable(gl.GL_TEXTURE_2D)

    def _prepare(self, texts: list[Text], new_texts: float) -> None:
        before, self._shown = self._shown, {}
        for text in texts:
            place = text.x, text.top
            if text not in self._textures and new_texts > 0:
                self._textures[text] = _make_texture(text)
                new_texts -= 1
            if shown := text if text in self._textures else before.get(place):
                self._shown[place] = shown
                self._textures[shown] = self._textures.pop(shown)  # the last to be forgotten
        self._lists = np.array([self._textures[t][0] for t in self._shown.values()], np.uint32)
        while len(self._textures) > len(texts) + CACHED_TEXTS:
            display_list, texture = self._textures.pop(next(iter(self._textures)))
            gl.glDeleteLists(display_list, 1)
            gl.glDeleteTextures(1, ctypes.byref(texture))


def _make_texture(text: Text) -> tuple[int, gl.GLuint]:
    ink = rasterise(text)
    height, width = ink.shape
    texture = gl.GLuint()
    gl.glGenTextures(1, ctypes.byref(texture))
    gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
    gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
    gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MAG_FILTER, gl.GL_NEAREST)
    form = (width, height, 0, gl.GL_ALPHA, gl.GL_UNSIGNED_BYTE)
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_ALPHA8, *form, ink.ctypes.data)

    left = text.x - width // 2
    top = text.top + (text.height - height) // 2 * text.middle
    display_list = gl.glGenLists(1)
    gl.glNewList(display_list, gl.GL_COMPILE)
    gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
    gl.glColor3f(*text.colour)
    gl.glBegin(gl.GL_QUADS)
    for across, down in ((0, 0), (1, 0), (1, 1), (0, 1)):
        gl.glTexCoord2f(across, down)
        gl.glVertex2f(left + across * width, top + down * height)
    gl.glEnd()
    gl.glEndList()
    return display_list, texture
