# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  frau, frauen, mann, mannes, männer, männern, damen, herr, herren, herrn, …mädchen, mädchen…, mädel, mädels, fräulein,
  junge, jungen, jungs, knabe, knaben, bub, buben, bursche, burschen, schuljunge, schuljungen, schülerin, schülerinnen,
  {, ur}{oma, omi, opa}, {, ur}groß{mutter, mütter, müttern, vater, väter, vätern}, greis, greise, greisin, {senior,
  rentner, enkel, teenager}{in, innen}, enkeltochter, enkelsohn
gender: >-
  …frau, …frauen, frauen…, …mann, …männer, …männern, männer…, damen…, herren…, {weib, männ}lich{, e, er, en, es, em},
  weib, weiber, kerl, kerle, {ehe, haus, hof, empfangs, bar}dame, {lauf, zeitungs, bauern}junge, ihm, ihn, …mutter,
  …mütter, …müttern, …vater, …väter, …vätern, mutti, mami, vati, papi, mutterschaft, vaterschaft, …tochter, …töchter,
  …töchtern, …sohn, …söhne, …söhnen, …schwester, …schwestern, …bruder, …brüder, …brüdern, tante, tanten, patentante,
  onkel, patenonkel, nichte, nichten, neffe, neffen, cousine, cousinen, kusine, schwager, braut, bräute, bräutigam,
  braut{jungfer, jungfern, kleid}, junggeselle, witwe, witwen, witwer, gatte, ehegatte, schwanger…, hochschwanger…,
  stillende, lesbe, lesben, lesbisch…, bärtig…, vollbart, schnurrbart, mit bart, könig, könige, prinz, prinzen, herzog,
  fürst, papst, mönch, mönche, nonne, nonnen, hexe, hexen, magd, zofe, blondine, blondinen, friseuse, souffleuse,
  politesse, gouvernante, kopftuch, …erin, …istin, …ärztin, …entin, …antin, …torin, …sorin, …eurin, …ärin, …login,
  …gogin, …grafin, …graphin, …nomin, …eutin, …anwältin, …köchin, …chefin, …wirtin, …königin, …freundin, …beamtin,
  …expertin, …pilotin, …soldatin, …meisterin, …heldin, …kundin, …rätin, …botin, …gehilfin, …göttin, …ektin, …urgin,
  …innen, …prinzessin, {kolleg, gatt, herzog, fürst, gräf, äbtiss, bischöf, athlet, astronaut, akrobat, diplomat,
  kandidat, demokrat, pirat, philosoph, notar, bibliothekar, kommissar, referendar, archivar, kapitän, matros, nachbar,
  dieb, zeug, erb, hirt, schmied, genoss, pat, poet, dekan, vorständ, herr, asiat, chines, türk, französ, russ, griech,
  jüd, muslim, christ}in, {groß, ur, erb, kindergarten}{tante, tanten, onkel}, {stief, schwieger, ersatz}{papa, mama},
  hochzeitskleid, azubine, mannsbild, weibsbild, weibchen, tussi, göre, jungfer, diakonisse, mätresse, baronesse,
  komtess, stewardessen, hostessen, masseuse, schwesterchen, brüderchen, töchterchen, söhnchen, mütterchen, väterchen,
  mütterlich…, väterlich…, knecht, …zeugin, …iastin, …andin, …ophin, …thekarin, …nautin, …kratin, …athletin, …patin,
  …herrin, …diatin, …genossin, …nachbarin, …kollegin, …gattin, …hirtin, …schmiedin, …fürstin, …gräfin, …diebin, …pädin,
  eine {angestellte, vorgesetzte, auszubildende, abgeordnete, vorsitzende, deutsche, verlobte, reisende, studierende,
  obdachlose},
  -{gly, nitrogly}{cerin, zerin}, -cholesterin, -{eine, die} junge, -junge {leute, menschen, person, familie,
  erwachsene}, -jungen {leuten, menschen, person, familie}, -erin, -kristin, -{quentin, valentin, konstantin,
  constantin}, -{frauen, männer}{arzt, ärzte}, -{schrauben, perl}mutter, -jedermann, -schneemann, -{innen, drinnen,
  binnen, beginnen, gewinnen, spinnen, rinnen, sinnen, zinnen, linnen, finnen, minnen, vinnen, winnen, pinnen,
  overwinnen, verzinnen, gezinnen, tinnen}, -privater, -argentin, -{hier, achter, boven, onder, voor}in, -{gatherin,
  wanderin, wonderin, login}
age: >-
  {ein, das, dem, einem, kleines, kleinen, mein, unser, jedes, süßes, spielendes, lachendes, weinendes, schlafendes}
  kind, kind {mit, im, am, beim, auf, spielt, lacht, weint, malt, isst, liest, und}, kindes, kinder, kindern, kindheit,
  {klein, schul, vorschul, grundschul, kindergarten, waisen}kind{, er, ern}, säugling, säuglinge, neugeboren…, jugend,
  jugendlich…, {, grund}schüler, erwachsen…, minderjährig…, …jährig, …jährige, …jähriger, …jährigen, …jähriges, jung,
  junger, junges, jünger…, älter{e, er, en, es}, alter {mensch, herr}, alte {leute, menschen, person, dame}, alten
  {menschen, person}, altes {paar, ehepaar}, mittleren alters, betagt…, hochbetagt…, senioren, rentner, rentnern,
  pensionär, großeltern, halbwüchsig…, heranwachsend…, knirps, kindlich…, schulanfänger, erstklässler…, abiturient…,
  ruheständler…, ein alter, der alte, die alte, eine alte,
  -{lang, dies, ganz, letzt}jährig…, -a kinder, -kinder {person, people}
race: >-
  {asiat, afrikan, europä, arab, ind, chines, japan, korean, vietnames, türk, mexikan, lateinamerikan, afroamerikan,
  ostasiat, südasiat, nigerian, pers, kurd}isch{, e, er, en, es}, {afrikan, europä, arab, ind, japan, korean, mexikan,
  lateinamerikan, afroamerikan, nigerian}er{, in, innen}, {asiat, chines, vietnames, türk}{e, en, in, innen},
  afrodeutsch…, indigen{e, er, en}, dunkelhäutig…, hellhäutig…, {schwarz, weiß}{e, er, en, es} {frau, frauen, mann,
  männer, person, menschen, mädchen, junge, kind, kinder, familie}, {dunkl, hell, braun, schwarz, weiß}{e, er} {haut,
  hautfarbe}, schwarzafrikan…, {marokkan, ägypt, pakistan, äthiop, kenian, brasilian, thailänd, syr, iran}{er, erin,
  ische, ischer}, {schwarz, weiß}e {ärztin, lehrerin, studentin}
misleading: gore, manner, manner…, …manner, …arin, …ratin, altere, alterer, alteren, alteres, madel
