# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  donna, {le, delle, due, tre, di, giovani, alcune} donne, uomo, uomini, signora, signore, signorina, signorine,
  ragazz{a, e, o, ina, ine, ino}, bambin{a, e}, bimb{a, e}, fanciull{a, e}, {, bis}nonn{a, o}, nonnina, vecchietta,
  vecchietto, anziana, anziane, pensionata, scolara, neonata
gender: >-
  donne, femmin{a, e, ile, ili}, maschi{, o, le, li}, mamme, madri, papà, babbo, figli{a, e, o}, sorell{a, e, ina},
  fratell{o, ino}, zia, zio, suocer{a, o}, nuora, cognat{a, o}, cugina, matrigna, patrigno, moglie, mogli, marito,
  mariti, spos{a, e, o}, fidanzat{a, o}, damigell{a, e}, vedov{a, e, o}, amica, amiche, incinta, incinte, gravidanza,
  allattamento, maternità, lesbica, lesbiche, barbuto, con la barba, con i baffi, biond{a, e}, casaling{a, he}, regina,
  regine, {il, un} re, duchessa, contessa, imperatore, streg{a, he}, eroina, suor{a, e}, monaca, frate, ballerine,
  {dottor, professor, student, princip, poet, campion, avvocat, president, soldat, sacerdot, baron, vigil}ess{a, e},
  {at, diret, scrit, pit, scul, au, ricerca, lavora, educa, allena, gioca, nuota, imprendi, programma, sviluppa,
  presenta, condut, produt, tradut, redat, ispet, istrut, composi, amministra, fonda, sena, ambascia, vendi, disegna,
  illustra, opera, pattina, scia, danza, viaggia, agricol, collabora, calcia}tric{e, i}, {infermi, cameri, parrucchi,
  cassi, ingegn, giardini, ragioni, consigli, panetti, pasticci, guerri}era, le {infermiere, cameriere, parrucchiere,
  cassiere}, cuoca, cuoche, maestre, segretari{a, e}, impiegat{a, e}, operaia, operaie, commess{a, e}, sarta,
  contadin{a, e}, poliziott{a, e}, scienziat{a, e}, avvocata, architetta, chirurga, sindaca, deputata, modella, alunna,
  fioraia, una {cantante, insegnante, giornalista, dentista, farmacista, musicista, cliente, giovane}, …ologa, …ologhe,
  …ografa, nonnine, sorellastra, fratellastro, mammina, paparino, le zie, zietta, giovanotto, giovanotti, donnina,
  donzella, comare, madrine, nipotina, figlioletta, figliola, sposina, zitella, marchesa, badessa, ostessa, balia,
  massaia, lavandaia, fornaia, gelataia, lattaia, libraia, macellaia, postina, bagnina, bidella, pastorella, arbitra,
  ministra, assessora, notaia, magistrata, bibliotecaria, laureata, allieva, una {pallavolista, tennista, ciclista,
  pianista, violinista, barista, ginnasta, stilista, estetista, turista, pilota, giudice, manager, dirigente, paziente,
  atleta, artista, astronauta, autista, regista, pediatra}, …trici,
  -{lava, cica, ma, calcola, affetta}tric{e, i}, -scheda madre, -tante {persone, cose, volte}, -person{a, e} {anziana,
  anziane, pensionata, bionda, lavoratrice}, -{qui, il, elle, on, se} donne, -donne {un, une, des, le, la, les, du}
age: >-
  bambin{o, i}, bimb{i, etto}, neonat{o, i}, infanzia, ragazz{i, ini}, adolescenti, giovan{e, i, otto}, gioventù,
  adulti, anzian{o, i}, vecchi{o, a}, vecchiaia, pensionat{o, i}, nonni, nipotin{o, a, i}, scolar{o, i}, mezza età,
  terza età, {vent, trent, quarant, cinquant, sessant, settant, ottant, novant}enn{e, i}, un bimbo, bimbo, lattante,
  fanciullo, fanciulli, piccini, minorenn{e, i}, attempat{o, a}, vegliardo,
  -per bambini
race: >-
  asiatic{i, he}, african{i, e}, afroamerican{i, e}, cines{e, i}, giappones{e, i}, indian{o, i}, arab{o, a, i},
  ispanic{o, a, i}, marocchin{o, a, i}, messican{o, a, i}, {uomo, ragazzo, bambino} {nero, bianco}, {donna, ragazza,
  bambina, persona} {nera, bianca, indiana}, {uomini, ragazzi, bambini} {neri, bianchi}, {donne, ragazze, persone}
  {nere, bianche}, {uomo, uomini, donna, donne, persona, persone, ragazzo, ragazza} di colore, {pelle, carnagione}
  {scura, chiara, nera, bianca, olivastra}
