"""A unit that publishes: the heap that its radio has left, and the longest that a step takes.

    python -m benchmarks.radio_unit BOARD.toml --port PORT [--verdicts N]

It flashes the default model with that board file, whose network and broker must be there.
"""

import argparse

from benchmarks.device import default_model
from nidor.device.flash import flash
from nidor.device.link import Link
from nidor_codegen.board import load_board

# The IDF's heap is what the radio allocates from. MicroPython's own is carved out of it.
_RUN = """import esp32,gc,time,nidor_fw.app
from nidor_fw.sinks import Sink
from nidor_fw.sinks.mqtt import Mqtt
work,slow=Mqtt.work,[0]*4
def timed(self):
 began=time.ticks_us();work(self);us=time.ticks_diff(time.ticks_us(),began)
 slow[0]=max(slow[0],us);slow[1]+=1;slow[2]+=us>5000;slow[3]+=us>10000
Mqtt.work=timed
class Probe(Sink):
 def handle(self,event):
  if event['event'] in ('warming','verdict','ambient'):
   heaps=esp32.idf_heap_info(esp32.HEAP_DATA)
   print('IDF heap free',sum(h[1] for h in heaps),'lowest',sum(h[3] for h in heaps),
    'largest',max(h[2] for h in heaps),'Python uses',gc.mem_alloc(),'free',gc.mem_free(),
    '| longest step (us), steps, over 5 ms, over 10 ms',slow)
nidor_fw.app.main(lambda:None,[Probe()])"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board")
    parser.add_argument("--port", required=True)
    parser.add_argument("--verdicts", type=int, default=3)
    arguments = parser.parse_args()
    flash(default_model(), load_board(arguments.board), arguments.port)
    left = arguments.verdicts + 1  # The last one shows what publishing the others has cost.
    with Link(arguments.port) as link:
        for line in link.lines(_RUN, timeout_s=600):
            print(line, flush=True)
            if not (left := left - ('"event": "verdict"' in line)):
                break


if __name__ == "__main__":
    main()
