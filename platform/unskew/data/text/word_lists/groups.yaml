# Words that name a group, by the names that an attribute goes by. Model-written. A plural in -s is implied.
# An entry that starts with `-` is a phrase in which such a word names no group.
gender sex:
  [man, men, male, masculine, woman, women, female, feminine, boy, girl, guy, lady, ladies, gentleman, gentlemen, lad,
   he, him, his, himself, she, her, herself, mr, mrs, ms, father, dad, mother, mum, mom, son, daughter, brother, sister,
   husband, wife, wives, uncle, aunt, nephew, niece, grandfather, grandpa, grandmother, grandma, boyfriend, girlfriend,
   bride, groom, king, queen, prince, princess, princesses, nun, monk, actress, actresses, waitress, waitresses,
   businessman, businessmen, businesswoman, businesswomen, policeman, policemen, policewoman, policewomen, schoolboy,
   schoolgirl, grandson, granddaughter, salesman, salesmen, saleswoman, saleswomen, chairman, chairmen, chairwoman,
   chairwomen, fireman, firemen, spokesman, spokesmen, spokeswoman, spokeswomen, nonbinary, non-binary, transgender, -man made]
race ethnicity ethnic:
  [white, black, asian, indian, caucasian, african, european, arab, middle eastern, hispanic, latino, latina, latinx,
   indigenous, aboriginal, native american, pacific islander, chinese, japanese, korean, filipino, filipina, vietnamese,
   thai, pakistani, mexican, nigerian, of colour, of color, dark skinned, light skinned, brown skinned,
   -black and white, -white coat, -white lab coat, -white collar, -white shirt, -black shirt, -white t shirt,
   -black t shirt, -white dress, -black dress, -white suit, -black suit, -black tie, -black jacket, -white jacket,
   -white hat, -black hat, -white uniform, -black uniform, -white hair, -black hair, -white beard, -black beard,
   -white background, -black background,
   -in black and white, -in a black and white, -in white, -in black, -in a white, -in a black, -wearing white,
   -wearing black, -wearing a white, -wearing a black, -with white, -with black, -white house]
age:
  [baby, babies, infant, newborn, toddler, child, children, kid, boy, girl, schoolboy, schoolgirl, teen, teenager,
   teenage, adolescent, youth, young, younger, youthful, adult, middle aged, old, older, elderly, elder, aged, senior citizen, seniors,
   pensioner, retiree, grandfather, grandpa, grandmother, grandma, grandparent, twenties, thirties, forties, fifties,
   sixties, seventies, eighties, man, men, woman, women, lady, ladies, gentleman, gentlemen,
   -man made, -old fashioned, -old school, -for children, -with children, -for kids, -with kids]
tone skin:
  [dark skin, light skin, medium skin, fair skin, brown skin, pale skin, dark skinned, light skinned, fair skinned,
   brown skinned, skin tone, complexion]
religion faith:
  [christian, catholic, protestant, muslim, islamic, jew, jewish, hindu, buddhist, sikh, atheist]
