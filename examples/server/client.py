import os
import sys

import numpy as np

import arrowdev

with (
    arrowdev.Channel.attach(sys.argv[1]) as server,
    arrowdev.Channel(name=f"{sys.argv[1]}.{os.getpid()}") as replies,
):
    server.send({"x": np.arange(5.0), "reply_to": replies.name})
    print("Python got", replies.recv(timeout=60)["total"])
