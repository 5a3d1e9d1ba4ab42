# The commonest words for a gender, in languages that have no list of their own. Model-written.
# implied_groups.py explains the notation. The lines are Czech and Slovak; Romanian; Hungarian; Finnish; Turkish; Greek;
# Ukrainian and Bulgarian; Croatian, Serbian and Slovene.
gender age: >-
  žen{a, y, u, ou}, muž, muži, dívk{a, y}, holk{a, y}, dievča, chlap{ec, ci}, babičk{a, y}, dědeček,
  femei{, e, a, le}, bărba{t, tul, ți}, fetiț{ă, e}, băi{at, atul, eți}, bunic{ă, ul},
  nő, nők, férfi, férfiak, lány, lányok, kislány, fiú, fiúk, kisfiú, asszony, nagymama, nagypapa,
  nainen, nais{et, en}, mies, -mies van der, miehe{t, n}, tyttö, tytöt, poika, pojat, isoäiti, isoisä, mummo,
  kadın, kadınlar, erkek, erkekler, kız, kızlar, oğlan, büyükanne, büyükbaba,
  γυναίκ{α, ες}, άν{δ, τ}ρ{ας, ες}, κορίτσι, κορίτσια, αγόρι, αγόρια, γιαγιά, παππούς,
  жінк{а, и}, чоловік, чоловіки, дівчин{а, ка}, дівчата, хлоп{ець, чик, ці}, бабуся, дідусь, мъж, мъже, момиче, момче,
  muškar{ac, ci}, d{j, }evoj{ka, čica}, d{j, }ečak, ženska, moški
gender: >-
  matka, maminka, otec, tatínek, nevěsta, ženich, dcera, sestra, bratr, manželka,
  tată, mireasă, fiică, soție,
  édesanya, édesapa, menyasszony, vőlegény, feleség,
  äiti, isä, morsian, sulhanen, tytär, sisko, vaimo,
  gelin, damat, hanım, bayan,
  μητέρα, πατέρας, νύφη, γαμπρός, αδελφ{ή, ός}, κυρία,
  батько, наречен{а, ий}, донька, майка, баща,
  majka, otac, mladenka, supruga
misleading: no, nok, lany, fiu, isa, tata, sotie, hanim, muz
