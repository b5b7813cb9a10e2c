"""The built-in chat prompts. Drift is measured on the reference's replies to them."""

# Kinds of task alternate, so that the first few are varied too.
PROMPTS = (
    "Explain why the sky is red at sunset but blue at noon.",
    "Write a Python function that returns the second largest number in a list.",
    "Draft an email asking my landlord to repair a leaking tap.",
    "A train covers 150 km in 2 hours. How far does it go in 5 hours? Show your steps.",
    "Begin a story about a lighthouse keeper who finds a letter.",
    "Give me a simple recipe for lentil soup.",
    "Describe a library book as JSON, with its title, author, year and three tags.",
    "¿Cuáles son las ventajas de aprender a cocinar en casa?",
    "What were the main effects of the printing press in Europe?",
    "Write an SQL query that counts orders for each customer, and explain it.",
    "Rewrite this politely: Your report is late again and it is full of mistakes.",
    "Solve 3x + 7 = 25, and check the result.",
    "Write a short poem about the first snow.",
    "My laptop will not connect to Wi-Fi. What should I try?",
    "Compare renting a home with buying one.",
    "Explique en français comment les abeilles font du miel.",
    "How do vaccines teach the body to fight a disease?",
    "What does the shell command `grep -rn TODO src` do?",
    "Plan a rainy Saturday for a family with two small children.",
    "Is this review positive or negative, and why? The food was cold, but the staff were kind.",
    "Pretend to be a museum guide, and introduce a Roman coin.",
    "List five ways to sleep better.",
    "Anna is older than Ben, and Ben is older than Carla. Who is youngest? Explain.",
    "Summarise how compound interest works, for a twelve-year-old.",
)
