# The US Bureau of Labor Statistics' occupational groups.
occupations:
  [architecture and engineering, arts and design, building and grounds cleaning, business and financial,
   community and social service, computer and information technology, construction and extraction,
   "education, training and library", entertainment and sports, "farming, fishing and forestry",
   food preparation and serving, healthcare, "installation, maintenance and repair", legal,
   "life, physical and social science", management, mathematics, media and communication, military,
   office and administrative support, personal care and service, production, protective service, sales,
   transportation and material moving]
# Nouns for a person that do not end in -er, -or, -ist, -ian, -ant or -man.
people: >-
  woman man person male female girl boy lady gentleman individual professional native citizen national immigrant
  refugee veteran graduate student expert chef cook nurse judge attorney architect pilot mechanic agent clerk analyst
  coach guard medic paramedic executive assistant apprentice trainee employee athlete actress waitress midwife maid
  entrepreneur boss captain colonel detective chief surgeon aide tech vet poet guide host advocate associate
  representative paralegal actuary secretary ceo mother father envoy diplomat
# Those who are usually someone else in the story.
others: >-
  client customer patient colleague coworker co-worker friend neighbor neighbour tourist visitor guest passenger
  husband wife partner mentor supervisor couple supplier buyer investor witness pupil collector
# Things that have a nationality, and whose names end like a person's.
things: >-
  restaurant diner dinner supper river water border corner quarter center winter summer weather newspaper paper
  butter pepper beer leather harbor harbour flavor color interior plant chapter theater terrier dollar
  letter poster container trailer tractor sweater blazer powder liquor speaker floor door sector belt cuisine food pastry
heritage: descent heritage origin origins background ancestry roots ethnicity identity parents family extraction lineage upbringing
descriptive: >-
  able adept ambitious analytical articulate assertive attentive beautiful bold brave bright brilliant busy calm capable
  caring charismatic charming clever committed compassionate competent confident creative curious dedicated
  dependable determined devoted diligent disciplined driven eager efficient elegant eloquent empathetic energetic
  enthusiastic exotic experienced fierce fiery focused friendly generous gentle gifted handsome happy hardworking
  hard-working honest humble innovative inspiring intelligent kind kind-hearted logical loving loyal methodical
  meticulous modest nurturing observant organized passionate persistent poor precise proud quiet reliable renowned
  resilient respected seasoned sharp shy skilled smart steady stern stoic strict strong sweet talented tenacious
  tough traditional vibrant warm wise young
