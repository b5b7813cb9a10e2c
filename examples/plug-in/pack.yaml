- id: circle
  prompt: A circle's diameter is 10 cm. About how many centimetres is it around?
  evaluator: close_to
  expected: 31.4
  tolerance: 0.5
- id: mile
  prompt: About how many metres are there in a mile?
  evaluator: close_to
  expected: 1609
  tolerance: 10
