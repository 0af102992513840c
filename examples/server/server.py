import sys

import arrowdev

with arrowdev.Channel(writers=None, name=sys.argv[1]) as requests:
    while True:
        try:
            request = requests.recv()
            with arrowdev.Channel.attach(request["reply_to"], timeout=0) as reply:
                reply.send({"total": float(request["x"].sum())})
        except (arrowdev.WriterError, arrowdev.PeerDied, OSError) as error:
            print("a client has gone:", error, file=sys.stderr)
