"""The sizes of what is on the canvas, in pixels at 100%."""

CARD_WIDTH = 200
CARD_HEIGHT = 92
GAP_X = 56
GAP_Y = 44
GAP_FOR_A_CONDITION = 112
"""More, before a task that has one, for its words to stand on the wire."""
FRAME_PADDING = 20
FRAME_HEADER = 48
FRAME_MIN_WIDTH = 360
GRID = 8
REACH = 10_000_000
"""How far the canvas goes in each direction."""

FAR = 0.28
"""Below this zoom, cards are flat shapes."""
NEAR = 0.55
"""From this zoom, cards show all that they have."""
