# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  vrouw, vrouwen, mannen, meneer, mevrouw, {een, de, oude, oudere} heer, heren, …meisje, meid, meiden, …jongen,
  jongetje, jochie, groot{moeder, vader}, omaatje, klein{dochter, zoon}
gender: >-
  …vrouw, …vrouwen, vrouwen…, vrouwtje, {vrouw, mann}elijk{, e}, {zaken, politie, brandweer, timmer, vak, buur, sport,
  huis, zee, vuilnis}{man, mannen}, kerel, hij, …moeder, {, stief, schoon, peet, huis}vader, …dochter, {, stief,
  schoon}zoon, zonen, zus, zusje, zussen, …zuster, broer, broertje, schoonzus, zwager, oom, nichtje, neef, neefje,
  echtgenote, bruid, bruiden, bruidegom, bruidsjurk, weduwe, weduwen, weduwnaar, …vriendin, zwanger…, lesbisch, met
  baard, koning, koningin, prins, prinses, prinsessen, keizerin, hertogin, gravin, godin, heldin, heks, heksen, monnik,
  juf, boerin, bazin, kokkin, kapster, atlete, fotografe, een {studente, docente, agente, journaliste, psychologe,
  advocate}, {lerar, zanger, danser, secretar, kunstenar, eigenar, minnar, onderwijzer, bibliothecar, tekenar}{es,
  esse, essen}, {verpleeg, schrijf, verkoop, schoonmaak, serveer, zwem, speel, voetbal, loop, hardloop, werk, medewerk,
  naai, schilder, onderzoek, ontwerp, verzorg, leid, wielren, tennis, schaats, turn, onderneem, bestuur, begeleid}ster,
  {politie, wijk}agente, kassière, {tandarts, dokters, apothekers}assistente, caissière, {stief, half, tweeling}{zus,
  zusje, broer}, gastheer, {kleuter, school, bad}juf, juffrouw, juffie, schooljuffrouw, {stief, schoon}{mama, papa},
  oudtante, peettante, huisman, barones, abdis, prinsesje, een {assistent, president, consulent, pianist, violist,
  receptionist, stylist, bloemist, artiest, gymnast, soldat, pilot, architect, therapeut, toerist, patiënt}e, {dicht,
  priest}eres, vorstin, bakkerin, schilderes, stewardessen, {fiets, ren, roei, schaak, hockey, handbal, volleybal,
  vertaal, spreek, lees, kap, bak, brei, weef, oppas, help, bezorg, huishoud, beheer, train, arbeid, werkneem, bezoek,
  bewoon, voorzit, woordvoerd, hulpverleen, verslaggeef}ster
age: >-
  {een, het, klein, jong, spelend, lachend, huilend} kind, kind {met, speelt, op}, kinderen, kindje, {klein,
  school}kinderen, peuter, kleuter, zuigeling, pasgeboren, pasgeborene, tiener, puber, scholier, scholieren, jong,
  jonge, jongere, jongeren, jeugd, volwassen, volwassene, volwassenen, oud, oude, oudere, ouderen, bejaard, bejaarde,
  bejaarden, gepensioneerd{, e, en}, grootouder, middelbare leeftijd
race: >-
  {aziatisch, afrikaans, europees, arabisch, indiaas, japans, koreaans, marokkaans, surinaams, turks, mexicaans}{, e},
  europese, indiase, chinees, aziaat, aziaten, afrikaan, marokkaan, {zwarte, blanke} {man, mannen, vrouw, vrouwen,
  persoon, mensen, jongen}, witte {man, mannen, vrouw, vrouwen, mensen}, {zwart, wit, blank} {meisje, kind}, {donkere,
  lichte, getinte} {huid, huidskleur}
