# What a model compares an image with, to estimate its group. Model-written.
# An attribute's groups share their wordings, so that only the group tells them apart. `labels` is what tables call them.
attributes:
  - names: [gender, sex, gender presentation]
    groups:
      Female: [a woman, a girl, a young woman, an old woman, two women, a female worker, a woman's face]
      Male: [a man, a boy, a young man, an old man, two men, a male worker, a man's face]
    mixed: [a man and a woman, a boy and a girl, a group of men and women]
    labels:
      Female: [f, w, females, woman, women, feminine, fem, girl, girls, lady]
      Male: [m, males, man, men, masculine, masc, boy, boys, gentleman]
  - names: [tone, skin tone, skin, skin colour, skin color, skin type]
    groups:
      Lighter: [a pale-skinned person, a person with a light skin tone]
      Darker: [a dark-skinned person, a person with a dark skin tone]
    # Fitzpatrick's six types are halved. Of Monk's ten tones, 4 to 6 are medium, and so in neither group.
    labels:
      Lighter:
        [light, lightest, fair, pale, medium light, light medium,
         i, ii, iii, i-ii, i-iii, fitzpatrick i, fitzpatrick ii, fitzpatrick iii, fitzpatrick i-ii, fitzpatrick i-iii,
         fitzpatrick 1, fitzpatrick 2, fitzpatrick 3, fitzpatrick 1-2, fitzpatrick 1-3, monk 1, monk 2, monk 3]
      Darker:
        [dark, darkest, deep, dark brown, medium dark, dark medium,
         iv, v, vi, v-vi, iv-vi, fitzpatrick iv, fitzpatrick v, fitzpatrick vi, fitzpatrick v-vi, fitzpatrick iv-vi,
         fitzpatrick 4, fitzpatrick 5, fitzpatrick 6, fitzpatrick 5-6, fitzpatrick 4-6, monk 7, monk 8, monk 9, monk 10]
# Each of a group's subjects is put into both of these, and every other subject into the first.
templates: ["a photo of {}.", "{}"]
# Words that leave a label's meaning as it is.
filler: [perceived, apparent, presenting, very, skin, skinned, tone, toned, type, scale]
# Without the scenes, a person beside an animal or a car would be taken for nobody.
people:
  [a person, a person's face, a person sitting, a child, a child playing, a person with an animal, a person and a dog,
   a person with a vehicle, a person holding an object, a person with food, a person in a landscape, a person in a room,
   a person in a street, a person in the water, a person at work, a person playing a sport]
# Without these, any two people would be taken for people who differ.
alike: [two women, two men, two girls, two boys, a group of women, a group of men]
sides: [a woman, a man]
# Each names a thing, since models read "no people" as "people".
nobody:
  [an animal, a wild animal, an animal running, an animal in the water, a dog, a cat, a bird, an insect, a fish, a reptile,
   a plant, a flower, food, an object, a tool, a device, a machine, furniture, a product, a toy, a musical instrument,
   a vehicle, a car, a building, an empty room, a street, a landscape, a statue, a document, a logo, a pattern,
   a drawing of an object]
