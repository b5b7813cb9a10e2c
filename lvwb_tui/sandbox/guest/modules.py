"""Imports the modules that a script may use. Nothing can be read from disk after the build."""

import importlib
import sys

# Without its C part, datetime asks the time module for the time, and so gets the simulated clock.
sys.modules["_datetime"] = None

NAMES = """
__future__ _strptime abc argparse array ast asyncio atexit base64 binascii bisect calendar cmath
codecs collections collections.abc colorsys configparser contextlib contextvars copy copyreg csv
dataclasses datetime decimal difflib dis doctest email email.message email.parser email.utils
encodings.ascii encodings.cp1252 encodings.idna encodings.latin_1 encodings.raw_unicode_escape
encodings.unicode_escape encodings.utf_16 encodings.utf_16_be encodings.utf_16_le
encodings.utf_32 encodings.utf_8_sig enum errno fnmatch fractions functools gc getopt glob
graphlib gzip hashlib heapq hmac html html.entities html.parser inspect io ipaddress itertools
json keyword linecache locale logging math numbers operator os os.path pathlib pickle platform
pprint queue random re reprlib secrets shlex shutil statistics string struct textwrap threading
time timeit token tokenize tomllib traceback types typing unicodedata unittest unittest.mock
urllib.parse uuid warnings weakref xml.etree.ElementTree zlib annotationlib _colorize
"""
# asyncio needs a socket pair, and so cannot work. unittest.mock imports it all the same.
UNUSABLE = ("asyncio", "socket", "_socket", "select", "selectors", "subprocess", "concurrent")

for name in NAMES.split():
    try:
        importlib.import_module(name)
    except ImportError:
        continue  # this build of CPython lacks it, and a script that wants it is told so

for name in list(sys.modules):
    if name.partition(".")[0] in UNUSABLE:
        del sys.modules[name]
