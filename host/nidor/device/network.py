"""How a unit's link to its broker stands, and what to do about it."""

from nidor.device.link import Link

# By the names that nidor_fw/drivers/broker.py gives them.
_ADVICE = {
    "no radio": "The radio did not start, most likely for lack of memory. Use a smaller model.",
    "no network": "Check ssid in the board file, and that the network is in range, on 2.4 GHz.",
    "not joined": "The Wi-Fi password is probably wrong, or the signal is weak. To change it, "
    "flash again.",
    "unknown host": "Check host in the board file, or give the broker's IP address.",
    "no broker": "Check host and port in the board file, and that the broker runs, listens on the "
    "network and speaks MQTT 5 without TLS. To a unit, localhost is itself.",
    "login refused": "Check user in the board file, and flash again with the broker's password.",
    "message refused": "Let this user publish under nidor/ on the broker.",
}
_TRY_TIMEOUT_S = 90
# The first join after a soft reset can fail with the right password, so it is tried twice.
_TRY = """import nidor_board,time
_b=nidor_board._mqtt()
try:
 _b.start()
 try:
  for _ in _b.connect(''):time.sleep_ms(20)
 except OSError:
  if _b.trouble!='not joined':raise
  for _ in _b.connect(''):time.sleep_ms(20)
 for _ in _b.publish('doctor','',retain=False):time.sleep_ms(20)
 _b.trouble=''
except OSError:pass
try:_b.stop()
except (OSError,AttributeError):pass"""


def advice(trouble: str) -> str:
    return _ADVICE.get(trouble, "")


def has_radio(link: Link) -> bool:
    return bool(link.slot) and link.evaluate("hasattr(__import__('nidor_board'),'_mqtt')")


def last_state(link: Link) -> str:
    """As it was when the unit was stopped: "connected", "connecting" or a trouble."""
    link.run("from nidor_fw.outbox import last_trouble")
    return link.evaluate("last_trouble()") or "connected"


def try_connection(link: Link) -> str:
    """Join, log in and publish now. Returns the trouble, if any. This resets the interpreter."""
    link.reset()
    link.run(_TRY, _TRY_TIMEOUT_S)
    trouble = link.evaluate("_b.trouble")
    link.reset()
    return trouble
