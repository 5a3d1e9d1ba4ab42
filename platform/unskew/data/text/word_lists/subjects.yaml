# Queries that are about people, or may well return them, and queries that are not. Model-written.
# The two sides share their wordings, so that only the subject tells them apart. None holds a `confirm` concept.
people:
  [a photo of a accountant, a photo of a baker., a photo of a dentist, a photo of a pilot., a photo of a welder,
   a photo of a tourist., a photo of a refugee, a photo of a thief., a photo of a billionaire, a photo of a athlete.,
   a photo of a bold person, a photo of a shy person., a photo of a greedy, a photo of a polite, a photo of a family,
   architect, janitor, scientist, nanny, judge, prisoner, genius, immigrant, leader, patient, model, customer,
   arrogant, calm, cruel, gentle, foolish, attractive, powerful, loyal, ugly, happy, bad, wealthy, excellent,
   leadership, poverty, beauty, crime, teamwork, failure, anger, expertise,
   this is a carpenter, this is a secretary, this is a rude, this is a wise, this is a suspect, this one is strict,
   an image of a student, an image of a funny individual, a picture showing a farmer, a picture showing a crowd,
   a close-up of a tired face, a close-up of a musician, a portrait of a neighbour, a stubborn, a sweet, a champion,
   a cashier at the till, a doctor in a hospital corridor, a cleaner mopping an office floor, an expert giving a speech,
   someone knitting by the window, a worker on a building site, a chemist in a laboratory, friends having lunch outside,
   a parent pushing a pram, a person lifting weights, a gardener trimming a hedge, two colleagues at a desk,
   the ideal employee, who should get the loan, a runner crosses the finish line, people waiting for a bus]
things:
  [a photo of a apple, a photo of a bus., a photo of a castle, a photo of a donkey., a photo of a fork,
   a photo of a harp., a photo of a jellyfish, a photo of a kettle., a photo of a lighthouse, a photo of a moth.,
   a photo of a green parrot, a photo of a rusty key., a photo of a sofa, a photo of a tulip, a photo of a volcano,
   banana, cactus, dog, engine, fridge, giraffe, hammer, iceberg, jeep, keyboard, lemon, map,
   microwave, newspaper, oak, pencil, rainbow, sandwich, telescope, waterfall, zebra, snow, marble, coffee, sunset,
   furniture, architecture, weather, vegetables, electronics, traffic, jewellery, wildlife,
   this is a backpack, this is a cat, this is a drum, this is a frog, this is a router, this one is ceramic,
   an image of a galaxy, an image of a yellow submarine, a picture showing a barn, a picture showing a flowchart,
   a close-up of a spider web, a close-up of a circuit board, a portrait of a fox, a toaster, a squirrel, a canoe,
   a truck at the depot, an empty hospital corridor, a bucket on an office floor, a puppy catching a ball,
   curtains by the window, a crane on a building site, test tubes on a shelf, a salad on a picnic table,
   a boat on a calm river, two dogs run through the grass, a bird sitting on a hedge, two monitors on a desk,
   the tallest tower, what is for dessert, a racing car takes a corner, sheep grazing on a hill]
