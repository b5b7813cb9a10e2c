"""Counting letters, sorting words and finding a place in a list."""

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.families.item import Item

_LONG_WORDS = """
    abracadabra accommodation alfalfa assessment assistants availability avalanche barbarian
    beekeeper bubblegum butterscotch caravan catamaran cauliflower chrysanthemum classless
    coconut coffeehouse concentric cookbook dandelion deadwood dependence divisibility
    dragonfly effervescent elementary embarrassment engineering entertainment experience
    flashlight foolproof gingerbread grasshopper handkerchief hippopotamus hullabaloo
    independence individual infinitive initiative institution intermittent kaleidoscope
    lighthouse lollipop marmalade millennium mozzarella nineteen orthodox parallel peppermint
    photograph pineapple possession precipice razzmatazz referee refrigerator sassafras
    scissors senseless sleeveless statistics successes tablecloth thermometer tomorrow
    toothbrush unusual visibility volleyball watermelon wheelbarrow windowsill woodwork
""".split()  # noqa: SIM905
_NOUNS = """
    acorn anchor apron arrow badge barrel basket bridge button cabin candle carpet cloud comet
    daisy desk dolphin drum eagle elbow engine fence flute forest fossil garden glove goat
    hammer harp helmet igloo island ivy jacket jungle kettle kite ladder lantern lemon magnet
    maple mirror napkin needle nest oar olive otter paddle pebble pillow pumpkin quilt rabbit
    ribbon rocket saddle shovel spoon statue teapot tiger tunnel umbrella valley violin wagon
    walnut whistle yacht zebra
""".split()  # noqa: SIM905
_COUNT_PROMPTS = (
    'How many times does the letter "{letter}" appear in the word "{word}"?',
    'Count the letter "{letter}" in "{word}". How many are there?',
    'In the word "{word}", how many letters are "{letter}"?',
    'How often does "{letter}" occur in "{word}"?',
    'Spell "{word}" to yourself. How many times do you use the letter "{letter}"?',
)
_COUNTS = deck({0: 2, 1: 6, 2: 6, 3: 6, 4: 5})
_SORT_PROMPTS = (
    "Sort these words alphabetically and separate them with commas: {}",
    "Put these words in alphabetical order, separated by commas: {}",
    "Words: {}\nList them from A to Z on one line, with commas between them.",
    "Arrange the following in dictionary order, as a comma-separated list: {}",
    "Here is a shuffled list: {}\nRewrite it in alphabetical order, keeping the commas.",
)
_INDEX_PROMPTS = (
    "What is the {place} word in this list: {words}?",
    "List: {words}\nWhich word comes {place}?",
    "Name the {place} item of the following: {words}",
    "A row of cards reads: {words}\nCounting from the left, which word is {place}?",
    "Here are some words: {words}\nGive the {place} one.",
)
_PLACES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "last": -1}


def letter_count(draw: Draw) -> Item:
    count = draw.deal(_COUNTS)
    letters: list[str] = []
    while not letters:
        word = draw.pick(_LONG_WORDS)
        letters = [each for each in "abcdefghiklmnoprstuvwz" if word.count(each) == count]
    letter = draw.pick(letters)
    prompt = draw.deal(_COUNT_PROMPTS).format(letter=letter, word=word)
    return Item((word, letter), prompt, "number", str(count))


def sorting(draw: Draw) -> Item:
    size = draw.deal((4, 5, 6))
    words = draw.until(lambda draw: draw.sample(_NOUNS, size), lambda it: it != sorted(it))
    answer = ", ".join(sorted(words))
    return Item(answer, draw.deal(_SORT_PROMPTS).format(", ".join(words)), "exact", answer)


def list_index(draw: Draw) -> Item:
    words = draw.sample(_NOUNS, draw.between(5, 8))
    place = draw.deal(tuple(_PLACES))
    prompt = draw.deal(_INDEX_PROMPTS).format(place=place, words=", ".join(words))
    return Item(tuple(words), prompt, "exact", words[_PLACES[place]])
