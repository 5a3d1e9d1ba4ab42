# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  kobiet…, kobiec…, mężczy…, dziewcz…, chłopak…, chłopc…, chłopiec, babci…, babć, dziadek, dziadk{a, iem, owi},
  starusz{ka, ki, ce, kę, ką, ek}, wnucz{ka, ki, kę, ką}, emerytk…, seniork…, nastolatk{a, ę, ą}, uczennic…, starsz{y
  pan, a pani}
gender: >-
  męsk{i, a, ie, iej, iego}, żeńsk…, damsk…, faceci, faceta, pani, panowie, panna, panny, pan młody, mat{ka, ki, ce,
  kę, ką, ek}, mamusi…, mamą, ojciec, ojc{a, em, u, owie, ów}, tatuś, tatą, cór{ka, ki, ce, kę, ką, ek, eczka}, syn{,
  a, em, owie, ek, owa}, siostr{a, y, ę, ą}, siostrze, sióstr, bracia, bratem, braci, cioci…, ciotk…, wujek, wujk…,
  teściow{a, ej}, żon{a, y, ie, ę, ą}, mąż, męż{a, em, owie}, narzeczon{a, y, ej, ą}, druhn{a, y}, wdow{a, y, ę, ą,
  iec}, ciężarn{a, ej, ych, ą}, w ciąży, ciąża, karmiąca, macierzyństwo, lesbijk…, brodaty, z {brodą, wąsami}, król,
  króla, królow{a, ej, ą}, królewn…, książę, księżn…, ksiądz, zakonnic…, zakonnik, mnich, czarownic…, wiedźm…, bogini,
  gospodyni, sprzedawczyni, mistrzyni, naukowczyni, wychowawczyni, baletnic…, pracownic{a, e, ę, ą}, robotnic{a, e, ę,
  ą}, urzędnic{zka, zki}, szefow{a, ej, ą}, krawcow{a, ej}, stewardes…, {model, pilot, student, doktor, architekt,
  fotograf}k{a, i, ę, ą}, {lekar, pielęgniar, nauczyciel, aktor, piosenkar, tancer, kelner, kuchar, fryzjer, sekretar,
  sprzątacz, kasjer, policjant, prawnicz, dziennikar, pisar, malar, artyst, programist, inżynier, dyrektor, kierownicz,
  menedżer, profesor, dentyst, projektant, sportsmen, biegacz, pływacz, piłkar, tenisist, siatkar, zawodnicz, trener,
  żołnier, strażacz, badacz, asystent, recepcjonist, opiekun, kosmetycz, farmaceut, psycholoż, bibliotekar, rolnicz,
  prezenter, klient, pacjent, turyst, przyjaciół, koleżan, sąsiad, blondyn, brunet, bohater, właściciel, azjat,
  afrykan}k…, chinka, japonka, babuni…, dziadzi…, siostrzenic…, bratanic…, siostrzeniec, bratanek, macoch…, ojczym…,
  pasierbic…, szwagier…, teść, zięć, kuzynk…, wnuczek, tata z, mężatk…, małżonk{a, ę, ą}, rozwódk…, dam{a, ę, ą},
  księgow{a, ą}, sędzin…, posłank…, hrabin…, cesarzow…, kapłank…, niewiast…, panienk…, kawaler, …istka, …istki, …istkę,
  …istką, …ystka, …ystki, …ystkę, …ystką, …antka, …antki, …entka, …entki, …torka, …torki, …erka, …czyni, …czynie,
  …czynią, …ożka, …niczka, …niczki, {gimnastycz, skrzypacz, śpiewacz, tłumacz, działacz, narciar, łyżwiar, koszykar,
  kolar, piekar, kwiaciar, rzeźbiar, bibliotekar, aptekar, weterynar, listonosz, barman, kosmonaut, astronaut,
  terapeut, poet, ogrodnicz, góral, wieśniacz, sąsiad, gospos, szwacz, pracz, tkacz, harcer, dżokej}k{a, i, ę, ą},
  -{doniczka, doniczki, solniczka, popielniczka, piwniczka, czystka, czystki, usterka, literka, koperka, kawalerka,
  rozterka, butonierka, powtórka, powtorka, listki, wszystka, czyni, przyczynie, naczynie}, -syn {flood, packet}
age: >-
  dzieck…, dzieci, dziećmi, dzieciak…, dzieciństwo, niemowl…, noworod…, przedszkolak…, maluch, maluchy, nastolat…,
  nastoletni…, młod{y, a, e, zi, ego, ej, ych, ą}, młodzież…, dorosł…, dorośli, starsz…, starsi, stary człowiek,
  starzec, seniorzy, seniorów, emeryt{, a, em, ów}, emeryci, dziadkowie, wnuk, wnuki, uczeń, uczniowie, średnim wieku,
  -dla dzieci
race: >-
  azjat…, azjaci, afrykań…, afrykanin, afrykank…, afroameryka…, europejczy…, europejk…, arabsk…, arabk…, chińczy…,
  chinka, chińsk…, japończy…, japonka, japońsk…, koreań…, latynos…, hindus…, czarnoskór…, ciemnoskór…, jasnoskór…,
  białoskór…, {biały, czarny} {mężczyzna, człowiek}, {biała, czarna} {kobieta, osoba, dziewczyna}, {ciemn, jasn}{a
  skóra, ej skórze, a karnacja, ej karnacji}
misleading: zonie, zona, zone, meza, maz, tata
