"""A producer that records how its array is released."""

import threading

from support import c_structs
from support.c_structs import Producer


class Spy(Producer):
    """Notes the thread of each release."""

    def __init__(self, source):
        super().__init__(source)
        self.threads = []
        original = c_structs.Array.from_buffer_copy(self.array)

        def release(array):
            self.threads.append(threading.get_ident())
            original.release(original)
            array.contents.release = c_structs.ReleaseArray()

        self.array.release = self.callback = c_structs.ReleaseArray(release)
