"""Every limit on size. Each is above real use, and is refused at once with a `SpecError`."""

MAX_INTEGER = 10**15
"""The largest size, kernel, stride, dilation or pad."""

MIN_SCALE = 1e-6
"""The smallest scale of a resize."""

MAX_RANK = 32
"""The most axes of a shape."""

MAX_LIST = 2 * MAX_RANK
"""The most entries of a list argument: two pads for each axis."""

MAX_TEXT = 4_000_000
"""The most characters of pasted text. The JSON of a large Keras model has about a million."""

MAX_TOKENS = 500_000
"""The most words, numbers and signs of pasted text."""

MAX_SHAPE_TEXT = 10_000
"""The most characters of a shape, or of a list that is typed into an explorer."""

MAX_DIGITS = 400
"""The most digits of a pasted number."""

MAX_NESTING = 64
"""The most brackets that pasted text may have open at once."""

MAX_PASTED_LINES = 20_000
"""The most lines of a paste that is not valid Python as it stands, and must be taken apart."""

MAX_SOURCE_STEPS = 400_000
"""The most steps that are followed for one statement of a file, or for one forward pass. A ResNet-152 takes 20,000."""

MAX_SOURCE_TURNS = 2_000
"""The most turns of one `while` loop."""

MAX_SOURCE_DEPTH = 40
"""The most calls of the text's own functions that may be open at once."""

MAX_SOURCE_ITEMS = 100_000
"""The most items of a list, or characters of a text, that source may make."""

MAX_SOURCE_BITS = 256
"""The most bits of an integer that source may make."""

MAX_INPUT_CELLS = 2**36
"""The most cells of an array to be pooled, which may be memory-mapped."""

MAX_OUTPUT_BYTES = 2**33
"""The largest array that is built: an output, or an input made from nested lists."""

MAX_LINK = 64_000
"""The most characters of a link's fragment, and the most bytes of the state that it unpacks to."""

MAX_LINK_DEPTH = 12
"""The deepest nesting of a link's state."""

MAX_DRAWN_TAPS = 40_000
"""The most cells that one picture's windows may read in all. Past it, the explorer draws windows without values."""

MAX_ARRAY_TAPS = 512 * 512
"""The same for a picture of your own array, whose cells are quicker to read."""

MAX_TYPED_CELLS = 1_000
"""The most cells that a reader may type into one explorer."""

MAX_IRREGULAR_WINDOWS = 20_000
"""The most dilated windows, each wider than the whole input, that `compare` and `port` look at one by one."""

MAX_FRAMES = 64
"""The most frames of an animated figure. A longer tour keeps its first and its last windows."""

MAX_ANSWER = 200
"""The most characters of an answer to an exercise."""

MAX_SEEN_PROBLEMS = 20
"""How many problems an exercise remembers, so as not to ask one again."""

MAX_LAYERS = 50_000
"""The most layers of a traced model."""

MAX_BOXES = 600
"""The most boxes of a model's graph. A ResNet-152 has 517, unfolded. Past it, whole stretches are folded."""

MAX_ARROWS = 4_000
"""The same for its arrows."""

MAX_MODEL_BYTES = 2**31
"""The largest ONNX file, which is also protobuf's own limit."""

MAX_MODEL_FIELDS = 5_000_000
"""The most fields of an ONNX or LiteRT file that are read. Its weights are passed over, and do not count."""

MAX_MODEL_CONFIG = 2**25
"""The most bytes of a Keras model's config, once it is unpacked."""

MAX_PERIOD = 4096
"""The largest total stride of a model whose input sizes are solved for."""

MAX_SOLVING_STEPS = 500_000
"""The most layers that are followed, over all the sizes tried, to find a model's input sizes."""

MAX_FIXES = 3
"""The most edits that are offered for a model that fails."""

MAX_FIXING_STEPS = 20_000
"""The most layers that are followed, over all the edits tried. Source that is read again counts by its steps."""

MAX_UPLOAD = 2**23
"""The most bytes of a file that the Debug box sends to a notebook's kernel. Jupyter drops a message of 10 MB."""

MAX_WEIGHTED_CELLS = 16
"""The most inputs, and the most weights, in the picture of a convolution's arithmetic."""

MAX_STACK_CELLS = 64
"""The longest row that the picture of a stack's receptive field draws. `trace` takes any size."""
