"""A unit that publishes: the heap that its radio has left, and the longest that a step takes.

    python -m benchmarks.radio_unit BOARD.toml --port PORT [--verdicts N]

It flashes the default model with that board file, whose network and broker must be there.
"""

import argparse

from benchmarks.device import default_model
from nidor.device.flash import flash
from nidor.device.link import Link
from nidor_codegen.board import load_board

# The radio allocates from the IDF's heap. MicroPython's own is carved out of that.
_RUN = """import esp32,gc,time,nidor_fw.app
from nidor_fw.sinks.mqtt import Mqtt
work,steps=Mqtt.work,[0,0]
def timed(self):
 began=time.ticks_us();work(self)
 steps[0]=max(steps[0],time.ticks_diff(time.ticks_us(),began));steps[1]+=1
 if steps[1]%200==0:
  gc.collect();heaps=esp32.idf_heap_info(esp32.HEAP_DATA)
  print('IDF heap free',sum(h[1] for h in heaps),'lowest',sum(h[3] for h in heaps),
   '| Python uses',gc.mem_alloc(),'| longest step',steps[0],'us')
Mqtt.work=timed
nidor_fw.app.main(lambda:None)"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board")
    parser.add_argument("--port", required=True)
    parser.add_argument("--verdicts", type=int, default=2)
    arguments = parser.parse_args()
    flash(default_model(), load_board(arguments.board), arguments.port)
    verdicts = 0
    with Link(arguments.port) as link:
        for line in link.lines(_RUN, timeout_s=600):
            print(line, flush=True)
            verdicts += '"event": "verdict"' in line
            if verdicts >= arguments.verdicts and line.startswith("IDF"):
                break


if __name__ == "__main__":
    main()
