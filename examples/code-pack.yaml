# Ten small code tests: lvwb run MODEL --suite pack --data examples/code-pack.yaml --run-code

- id: count-vowels
  category: coding
  difficulty: easy
  prompt: >-
    Write a Python function count_vowels(text) that returns how many of the letters a, e, i, o
    and u are in text, in either case.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert count_vowels("Orange tree") == 5
    assert count_vowels("") == 0
    assert count_vowels("rhythm") == 0

- id: sum-of-evens
  category: coding
  difficulty: easy
  prompt: >-
    Write a Python function sum_of_evens(numbers) that returns the sum of the even numbers in a
    list.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert sum_of_evens([1, 2, 3, 4]) == 6
    assert sum_of_evens([]) == 0
    assert sum_of_evens([-2, 7]) == -2

- id: reverse-words
  category: coding
  difficulty: easy
  prompt: >-
    Write a Python function reverse_words(text) that returns the words of text in reverse order,
    with one space between them.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert reverse_words("the last train") == "train last the"
    assert reverse_words(" one  two ") == "two one"
    assert reverse_words("") == ""

- id: initials
  category: coding
  difficulty: easy
  prompt: >-
    Write a Python function initials(name) that returns the first letter of each word in
    capitals, so that "new south wales" gives "NSW".
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert initials("new south wales") == "NSW"
    assert initials("oslo") == "O"
    assert initials("") == ""

- id: without-repeats
  category: coding
  difficulty: medium
  prompt: >-
    Write a Python function without_repeats(items) that returns a list with only the first
    occurrence of each item, in the same order.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert without_repeats([3, 1, 3, 2, 1]) == [3, 1, 2]
    assert without_repeats([]) == []
    assert without_repeats(["b", "a", "b"]) == ["b", "a"]

- id: chunks
  category: coding
  difficulty: medium
  prompt: >-
    Write a Python function chunks(items, size) that splits a list into a list of lists of that
    size. The last may be shorter.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert chunks([1, 2, 3, 4, 5], 2) == [[1, 2], [3, 4], [5]]
    assert chunks([], 3) == []
    assert chunks([1], 4) == [[1]]

- id: clock
  category: coding
  difficulty: medium
  prompt: >-
    Write a Python function clock(seconds) that writes a number of seconds as "H:MM:SS", so that
    3725 gives "1:02:05".
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert clock(3725) == "1:02:05"
    assert clock(0) == "0:00:00"
    assert clock(90000) == "25:00:00"

- id: balanced
  category: coding
  difficulty: hard
  prompt: >-
    Write a Python function balanced(text) that returns True if the brackets (), [] and {} in
    text are properly nested, and otherwise False. It ignores other characters.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert balanced("f(a[1], {})")
    assert not balanced("([)]")
    assert not balanced("(")
    assert not balanced(")")

- id: runs
  category: coding
  difficulty: hard
  prompt: >-
    Write a Python function runs(text) that returns a list with a (character, count) tuple for
    each run of equal characters, so that "aab" gives [("a", 2), ("b", 1)].
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert runs("aabaaa") == [("a", 2), ("b", 1), ("a", 3)]
    assert runs("") == []
    assert runs("z") == [("z", 1)]

- id: merge-ranges
  category: coding
  difficulty: hard
  prompt: >-
    Write a Python function merge_ranges(ranges) that takes (start, end) tuples in any order,
    merges those that overlap or touch, and returns a sorted list of tuples.
  max_tokens: 256
  temperature: 0
  evaluator: unit_test
  expected: |
    assert merge_ranges([(5, 8), (1, 3), (2, 4)]) == [(1, 4), (5, 8)]
    assert merge_ranges([(1, 9), (2, 3), (9, 10)]) == [(1, 10)]
    assert merge_ranges([]) == []
