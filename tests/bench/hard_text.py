"""How the reading and writing of descriptions scales on text that is made to be slow."""

import gc
import time

from opdocgen.text import html, markdown, rst
from opdocgen.text.parser import parse
from tests.bench.measuring import header

# Each is repeated into one text: marks that never close, runs of one sign, and many short blocks.
HARD_PIECES = [
    *["*a ", "a* ", "**a *b ", "_a ", "`a ", "` `` ", "[a", "[a](", "<a ", "<i>", "$a ", "$$a ", "http://a(", "&a"],
    *["a", " a", " ", "*", "\\", "[", "a.", "- ", "> ", "|a", "a = b\n", "a\n", "\n", "- a\n", "1. a\n", "> a\n"],
    *["|a|\n|-|\n", "a|b\n", "```\n", "  [\n", "a:\n    b(\n", "# a\n", "a<br>"],
]


def measure():
    gc.disable()  # its passes over the growing result would hide how the rules themselves scale

    def seconds(piece, length):
        gc.collect()
        started = time.process_time()
        blocks = parse.__wrapped__(f"Text:\n{piece * (length // len(piece))}.")
        markdown.write(blocks), rst.write(blocks), html.write(blocks)
        return time.process_time() - started

    times = {piece: [min(seconds(piece, n) for _ in range(3)) for n in (25_000, 100_000)] for piece in HARD_PIECES}
    header("Repeated piece", "100,000 characters", "Against 25,000 (4 is linear, 16 quadratic)")
    slowest = sorted(times, key=lambda piece: -times[piece][1])[:3]
    steepest = sorted(times, key=lambda piece: times[piece][0] / times[piece][1])[:3]
    for piece in dict.fromkeys(slowest + steepest):
        short, long = times[piece]
        print(f"| {piece!r} | {long:.2f} s | {long / short:.1f} |")
