# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  mujer, mujeres, hombre, señor, señora, señorita, dama, caballero, niña, chica, chico, muchacha, muchacho, chiquilla,
  chavala, nena, jovencita, jovencito, {, bis}abuela, {, bis}abuelo, abuelita, abuelito, nieta, anciana, viejita,
  jubilada, colegiala, quinceañera
 
gender: >-
  {un, el} niño, comadre, chamana, compadre, mozo, moza, monjita, hermanit{a, o}, hijit{a, o}, hijastr{a, o},
  hermanastr{a, o}, ahijad{a, o}, {una, mi, su} prima, prometida, solterona, madrecita, mamacita, yaya, marquesa,
  baronesa, infanta, abadesa, becaria, notaria, operaria, propietaria, bailaora, cantautora, cantaora, ciudadana,
  aldeana, guardiana, anfitriona, patrona, invitada, refugiada, encargada, delegada, concejala, magistrada, candidata,
  socia, experta, sastra, …ógrafa, {reloj, zapat, tortill, frut, verdul, pescad, mes, taquill, port, mensaj, marin,
  tor, ganad, barrend, alfar, joy, repost, hechic, curand, prision, aventur, pion, mision, blogu, rap, rock, arqu,
  tesor, hered, banqu, cantin, hostel}era, {repartid, tejed, bordad, recolect, lect, past, moderad, monit, tut,
  coordinad, consult, audit, operad, cread, ilustrad, decorad, maquillad, animad, narrad, comprad, patrocinad, escalad,
  esquiad, levantad, lanzad, saltad, remad, domad, cant, rect, invent, historiad, redact, entrevistad, organizad,
  defens, mediad, orientad, labrad}ora, una {gimnasta, surfista, ciclista, pianista, violinista, guitarrista, florista,
  recepcionista, azafata, estilista, taxista, electricista, economista, analista, especialista, activista, turista,
  pediatra, psiquiatra, terapeuta, astronauta, intérprete, docente, agente, juez, militar, líder, guía, chef, barista,
  oficinista, socorrista, acróbata, cineasta, matemática, informática, física, música}, femenin{o, a}, masculin{o, a},
  varón, varones, ella, doña, madre, padre, mamá, papá, mamita, madrastra, padrastro, hija, hijo, hermana, hermano,
  tía, tío, sobrina, sobrino, suegra, suegro, nuera, yerno, cuñada, cuñado, madrina, padrino, esposa, esposo, marido,
  novia, novio, viuda, viudo, amiga, compañera, vecina, embarazada, embarazo, gestante, amamantando, lactancia,
  maternidad, lesbiana, barbudo, con {barba, bigote}, rubia, morena, pelirroja, ama{, s} de casa, reina, rey, princesa,
  príncipe, duquesa, condesa, emperatriz, diosa, sacerdotisa, bruja, heroína, monja, monje, fraile, actriz, actrices,
  alcaldesa, poetisa, azafata, bailarina, doncella, sirvienta, criada, jefa, jueza, presidenta, dependienta, clienta,
  médica, abogada, arquitecta, empresaria, secretaria, funcionaria, veterinaria, bibliotecaria, voluntaria, empleada,
  diputada, ministra, maestra, alumna, cirujana, campesina, artesana, fotógrafa, filósofa, campeona, capitana, ladrona,
  licenciada, farmacéutica, graduada, …óloga, {enferm, ingeni, camar, mes, cocin, peluqu, caj, bomb, panad, pastel,
  carnic, jardin, granj, obr, costur, carpint, fontan, camion, banqu, consej, report, guerr, viaj, pasaj, extranj,
  lavand, tend, vaqu}era, {doct, profes, direct, escrit, pint, escult, aut, conduct, product, traduct, edit, inspect,
  instruct, composit, agricult, locut, ases, supervis, trabajad, investigad, diseñad, programad, desarrollad, vended,
  limpiad, cuidad, educad, entrenad, jugad, nadad, corred, boxead, luchad, patinad, presentad, administrad, emprended,
  fundad, senad, gobernad, embajad, contad, ganad, explorad, pescad, cazad, orad, baila}ora, {una, la} {científica,
  pilota, piloto, soldado, estudiante, cantante, artista, atleta, deportista, periodista, dentista, gerente, modelo,
  joven, adolescente, paciente, futbolista, tenista}, una {policía, política, química, mecánica, técnica, ejecutiva,
  africana, asiática, mexicana, japonesa, española},
  -los {chicos, abuelos}, -persona{, s} {anciana, jubilada}, -los {hermanos, novios}, -padres, -hijos, -{placa, célula,
  lengua, masa} madre, -persona{, s} {aventurera, experta, creadora, lectora, refugiada, invitada, encargada,
  trabajadora, emprendedora, luchadora, ganadora, extranjera, viajera, rubia, morena, pelirroja, viuda}, -{atención,
  consulta, bata, asistencia, revisión, visita, clínica} {médica, veterinaria}, -{obra, llave} maestra, -clase {obrera,
  trabajadora}, -piel morena, -{que, no, ellos, personas} son, -son {muy, los, las, de}
age: >-
  niño, niñez, infancia, bebé, recién {nacido, nacida}, nene, chaval, párvulo, preescolar, nieto, adolescente, joven,
  jóvenes, juventud, adult{o, a}, ancian{o, a}, viej{o, a}, viejito, vejez, jubilado, pensionista, tercera edad,
  mediana edad, {persona, gente, pareja} mayor, personas mayores, {sexa, septua, octo, nona}genari{o, a}, {veintea,
  treinta}ñer{o, a}, crío, chiquillo, chiquitín, pequeñín, lactante, adulto mayor, adultos mayores, {hombre, señor,
  señora, mujer} mayor, los mayores, menor de edad, preadolescente, cuarentón, cincuentón, centenaria,
  -para niños
race: >-
  {asiátic, african, afroamerican, europe, hispan, latinoamerican, corean, mexican, peruan, bolivian, colombian, cuban,
  caucásic, gitan, mulat}{o, a}, afrodescendiente, indígena, árabe, japonés, japonesa, japoneses, marroquí, hindú,
  {hombre, niño, chico}{, s} {negro, blanco, moreno, chino, indio}, {mujer, mujeres, niña, niñas, chica, chicas,
  persona, personas, gente, familia} {negra, blanca, morena, china, india}, {piel, tez} {oscura, clara, morena, negra,
  blanca, pálida}, una negra, un negro, un chino, una china, un indio, una india, {afrolatin, afrocolombian, afrocuban,
  venezolan, dominican, ecuatorian, guatemaltec, nigerian, filipin, andin, mestiz}{o, a}, vietnamita, senegalés,
  senegalesa
misleading: dona
