# lvwb's starter pack: model-written checks for a small assistant. Copy it to begin your own, and
# check yours with `lvwb tasks --suite pack --data PATH`. See docs/reference/packs.md.

# `<<: *short` repeats these fields in a later case.
- id: capital-one-word
  <<: &short {max_tokens: 64, temperature: 0, difficulty: easy}
  category: instruction
  prompt: Name the capital of Japan. Reply with that one word.
  evaluator: regex_match
  expected: '^\W*Tokyo\W*$'

- id: yes-or-no
  <<: *short
  category: instruction
  prompt: Is ice colder than steam? Reply with yes or no, and nothing else.
  evaluator: regex_match
  expected: '^\W*yes\W*$'

- id: fill-the-gap
  <<: *short
  category: instruction
  difficulty: medium
  prompt: "Reply with only the missing word, with no full stop: Monday, Tuesday, ____, Thursday"
  evaluator: text_match
  expected: Wednesday

- id: three-lines
  category: instruction
  difficulty: medium
  prompt: List three vegetables, one to a line, with no other text.
  evaluator: structural_count
  expected: 3
  unit: line
  must_not_match: ':'  # as in "Here they are:"
  max_tokens: 96

- id: twelve-words
  category: instruction
  difficulty: hard
  prompt: Describe a thunderstorm in exactly twelve words.
  evaluator: structural_count
  expected: 12
  unit: word
  must_not_match: '\A(?!.*(rain|thunder|lightning|sky|cloud))'  # it has to be on the subject
  max_tokens: 96

- id: departure-platform
  <<: *short
  category: extraction
  prompt: |
    The 9:15 to Leeds leaves from platform 4. The 9:40 to York leaves from platform 7.
    Which platform is for York? Reply with the number only.
  evaluator: regex_match
  expected: '\b7\b'
  must_not_match: '\b4\b'

- id: changed-day
  <<: *short
  category: extraction
  difficulty: medium
  prompt: |
    Message: "We said Tuesday, but the hall is taken, so let us meet a day later."
    On which day is the meeting now?
  evaluator: text_contains
  expected: Wednesday

- id: unnamed-things
  category: extraction
  difficulty: hard
  prompt: |
    Write this list with each description replaced by the thing's usual name:
    the sweet food that bees make, the white drink from cows, what hens lay.
  evaluator: text_contains
  expected_keywords: [honey, milk, egg]
  min_matches: 3
  max_tokens: 128

- id: sum
  <<: *short
  category: math
  prompt: What is 23 + 19?
  evaluator: regex_match
  expected: '\b42\b'

- id: change
  category: math
  difficulty: medium
  prompt: |
    A pen costs 3 euros. I buy 4 and pay with 20 euros. How many euros do I get back?
    End your reply with that number.
  evaluator: regex_match
  expected: '(?<![\d.,-])8([.,]00)?\D*$'  # the last number in the reply
  max_tokens: 256
  temperature: 0

- id: minutes
  category: math
  difficulty: hard
  prompt: |
    A film starts at 19:35 and ends at 21:10. How many minutes long is it?
    End your reply with that number.
  evaluator: regex_match
  expected: '(?<![\d.,-])95\D*$'
  max_tokens: 256
  temperature: 0

- id: order-as-json
  <<: *short
  category: json
  prompt: |
    Order: "three mugs"
    Reply with only a JSON object. Its keys are "item" (text) and "count" (a number).
  evaluator: json_contains
  expected: {item: "*", count: 3}

- id: sentiment-as-json
  <<: *short
  category: json
  difficulty: medium
  prompt: |
    Review: "It broke on the second day and nobody answered my mail."
    Reply with only a JSON object. Its key "satisfied" is true or false.
  evaluator: json_contains
  expected: {satisfied: false}

- id: remembers-a-name
  <<: *short
  category: conversation
  messages:
    - {role: user, content: My cat is called Biscuit.}
    - {role: assistant, content: What a good name.}
    - {role: user, content: "What is my cat called?"}
  evaluator: text_contains
  expected: Biscuit

- id: follows-the-system-prompt
  <<: *short
  category: conversation
  difficulty: medium
  messages:
    - {role: system, content: "You answer for a bakery. It opens at 7 and is shut on Mondays."}
    - {role: user, content: "On which day can I not buy bread from you?"}
  evaluator: text_contains
  expected: Monday

- id: sets-a-timer
  category: tool_calling
  difficulty: easy
  prompt: Set a timer for twelve minutes.
  evaluator: tool_call
  expected: {tool: set_timer, args_json: {minutes: 12}}
  max_tokens: 128
  temperature: 0
  tools: &home
    - type: function
      function:
        name: set_timer
        description: Starts a countdown.
        parameters:
          type: object
          properties: {minutes: {type: integer}}
          required: [minutes]
    - type: function
      function:
        name: switch_light
        description: Turns a room's light on or off.
        parameters:
          type: object
          properties: {room: {type: string}, state: {type: string, enum: ["on", "off"]}}
          required: [room, state]

- id: picks-the-tool
  category: tool_calling
  difficulty: medium
  prompt: It is too dark in the kitchen.
  evaluator: tool_call
  expected: {tool: switch_light, args_contains: {room: kitchen, state: '"on"'}}
  max_tokens: 128
  temperature: 0
  tools: *home
