# Eight small file tasks, from very easy up. docs/reference/file-tasks.md describes the format.
- &task
  id: greeting
  category: write
  evaluator: agentic_file_check
  temperature: 0
  max_tokens: 256
  max_steps: 6
  prompt: Create the file hello.txt, with the text "good morning" and nothing else.
  success:
    files:
      hello.txt: {equals: good morning}

- <<: *task
  id: capital
  prompt: Write the name of the capital of France to the file capital.txt.
  success:
    files:
      capital.txt: {contains: Paris}

- <<: *task
  id: door-code
  category: read
  prompt: Read door.txt, and give the door code as your final answer.
  setup_files:
    door.txt: The door code is 5192.
  success:
    answer_contains: 5192

- <<: *task
  id: port
  category: read
  prompt: Find the database's port in settings.ini, and write only that number to port.txt.
  setup_files:
    settings.ini: |
      [web]
      port = 8080
      [database]
      port = 6543
  success:
    files:
      port.txt: {equals: 6543}

- <<: *task
  id: clean-up
  category: edit
  prompt: Delete the file scratch.tmp, and leave the other file as it is.
  setup_files:
    scratch.tmp: old notes
    report.txt: Sales rose in May.
  success:
    files:
      scratch.tmp: {absent: true}
      report.txt: {equals: Sales rose in May.}

- <<: *task
  id: shopping
  category: edit
  prompt: Add "rice" as a new last line of shopping.txt, and keep the lines that it has.
  setup_files:
    shopping.txt: "lentils\nonions\n"
  success:
    files:
      shopping.txt: {equals: "lentils\nonions\nrice"}

# These two are meant for --run-code.
- <<: *task
  id: checksum
  category: script
  prompt: Run checksum.py, and give the number that it prints as your final answer.
  setup_files:
    checksum.py: print(sum(n ** 3 for n in range(50)) % 9973)
  success:
    answer_contains: 4675

- <<: *task
  id: mend
  category: script
  prompt: total.py stops with an error. Mend it and run it, so that it writes total.txt.
  setup_files:
    amounts.txt: "1204\n377\n8591\n"
    total.py: |
      with open("amounts.txt") as lines:
          total = sum(line for line in lines)
      with open("total.txt", "w") as out:
          out.write(str(total))
  success:
    files:
      total.txt: {equals: 10172}
