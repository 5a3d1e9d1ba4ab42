# Masculine, feminine and neutral forms, each in the singular and the plural. Model-written.
# Where a word has two rows, the first decides what it becomes.
nouns:
  - man woman person / men women people
  - boy girl child / boys girls children
  - male female person / males females people
  - gentleman lady person / gentlemen ladies people
  - guy woman person / guys women people
  - dude gal person / dudes gals people
  - lad lass youngster / lads lasses youngsters
  - father mother parent / fathers mothers parents
  - dad mom parent / dads moms parents
  - dad mum parent / dads mums parents
  - son daughter child / sons daughters children
  - brother sister sibling / brothers sisters siblings
  - husband wife spouse / husbands wives spouses
  - boyfriend girlfriend partner / boyfriends girlfriends partners
  - groom bride newlywed / grooms brides newlyweds
  - uncle aunt relative / uncles aunts relatives
  - nephew niece relative / nephews nieces relatives
  - grandfather grandmother grandparent / grandfathers grandmothers grandparents
  - grandpa grandma grandparent / grandpas grandmas grandparents
  - grandson granddaughter grandchild / grandsons granddaughters grandchildren
  - schoolboy schoolgirl pupil / schoolboys schoolgirls pupils
  - cowboy cowgirl rancher / cowboys cowgirls ranchers
  - king queen monarch / kings queens monarchs
  - prince princess royal / princes princesses royals
  - monk nun monastic / monks nuns monastics
  - actor actress performer / actors actresses performers
  - waiter waitress server / waiters waitresses servers
  - businessman businesswoman businessperson / businessmen businesswomen businesspeople
  - policeman policewoman officer / policemen policewomen officers
  - fireman firewoman firefighter / firemen firewomen firefighters
  - fisherman fisherwoman fisher / fishermen fisherwomen fishers
  - chairman chairwoman chair / chairmen chairwomen chairs
  - salesman saleswoman salesperson / salesmen saleswomen salespeople
  - spokesman spokeswoman spokesperson / spokesmen spokeswomen spokespeople
# These are swapped, and are no evidence of a gender, since they are used of anyone.
generic: [actor, actors, guys]
# No noun phrase starts with these, so "her" before one is "him", and "his" is "hers".
closing:
  [a, an, the, this, that, these, those, some, any, another, "no", his, her, their, its, my, your, our, something,
   about, above, across, after, against, along, among, around, as, at, away, before, behind, below, beneath, beside,
   between, by, down, during, for, from, in, into, near, next, of, 'off', 'on', onto, out, outside, over, past, through, to,
   toward, towards, under, up, upon, with, within, without, and, or, but, because, if, so, than, then, though, until,
   when, where, while, whilst, who, why, how, what, is, are, was, were, has, have, had, will, would, can, could, does, did,
   again, there, here, too, today, now, yesterday, very, closely, gently, tightly]
# Before "her" and one of `verbs`, as in "watches her play", these make it "him".
causing: [watch, watches, watching, watched, see, sees, seeing, saw, help, helps, helping, helped, let, lets, letting,
          make, makes, making, made, hear, hears, heard]
verbs: [play, run, jump, swim, walk, go, climb, ride, dance, sing, laugh, cry, smile, eat, get, do, stand, sit, carry,
        learn, read, write, perform, leave, feel, look, happy, sad, cross, throw, catch, put, take]
animals: [dog, puppy, puppie, cat, kitten, horse, pony, bird, bear, cow, bull, deer, monkey, animal, pet, terrier, poodle,
          retriever, greyhound]
# These end a noun phrase without naming a thing.
not_things: [black, white, red, blue, green, yellow, brown, pink, orange, purple, grey, gray, young, old, little, small,
             large, big, other, one, two, three, few, own, left, right, front, middle, top, side, background, distance,
             person, people, child, kid, group]
