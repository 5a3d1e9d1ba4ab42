# Words that name or imply a group in Swedish, Danish and Norwegian. Model-written. implied_groups.py explains the notation.
gender age: >-
  kvinn{a, an, or, orna, e, en, er, ene}, kvinde{, n, r, rne}, männen, en mand, manden, mænd, mændene, menn, mennene,
  flick{a, an, orna}, flickor, pojk{e, en, ar, arna}, tjej{, en, er}, pige{, n, r, rne}, dreng{, en, e, ene}, jent{e,
  a, er, ene}, gutt{, en, ene}, {mor, far}{mor, far}, {beste, bedste}{mor, far}, gubbe, män
gender: >-
  …kvinna, …kvinnor, …kvinde, …kvinder, …kvinne, …kvinner, kvinnlig{, a}, kvindelig{, e}, kvinnelig{, e}, manlig{, a},
  mandlig{, e}, mannlig{, e}, pappa, moder, mödrar, mødre, en {mor, far}, mor {och, og, med}, far {och, og, med},
  dotter, döttrar, datter, døtre, søn, sønn, syster, systrar, søster, søstre, bror, bröder, brødre, moster, farbror,
  morbror, hustru, fru, kone, flickvän, pojkvän, brud, bruden, brudgum, brudgom, brudtärna, brudepige, brudepike, änka,
  enke, gravid, gravida, gravide, drottning, dronning, kung, konge, prinsessa, prinsesse, nunna, häxa, …erska, …arinna,
  …erinde, …erinne,
  -kung fu, -sjuksköterska
age: >-
  {ett, et, litet, lille, lite, små} barn, barnet, barnen, barna, børn, børnene, {små, späd, sped, skol, skole,
  barn}barn, bebis, tonåring{, ar}, tenåring{, er}, ungdom{, ar, mer}, ung, unga, unge, vuxen, vuxna, voksen, voksne,
  gammal, gamla, gammel, gamle, äldre, ældre, eldre, pensionär{, er}, pensjonist{, er}, pensionist{, er}
race: >-
  {asiatisk, afrikansk, europeisk, arabisk, indisk, kinesisk, japansk, samisk}{, a, e}, mörkhyad{, e}, ljushyad{, e},
  mørkhudet, {svart, vit, sort, hvid, hvit} {kvinna, kvinde, kvinne, mand, mann}, {mörk, ljus, mørk, lys} {hud, hy}
misleading: born, anka, broder, sonn, modre, dotre
