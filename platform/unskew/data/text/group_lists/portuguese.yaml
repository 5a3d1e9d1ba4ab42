# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  mulher, mulheres, homem, homens, senhor, senhora, senhorita, menina, menino, menininha, menininho, garota, garoto,
  garotinha, garotinho, moça, moço, rapariga, rapaz, rapazes, miúda, avó, avô, vovó, vovô, bisavó, bisavô, vovozinha,
  idosa, velhinha, velhinho, aposentada
gender: >-
  feminin{o, a}, ela, mãe, pai, mamãe, mamã, papai, madrasta, padrasto, filha, filho, irmã, irmão, sobrinha, sobrinho,
  sogra, sogro, genro, cunhada, cunhado, madrinha, padrinho, noiva, noivo, namorada, namorado, viúva, viúvo, vizinha,
  grávida, gravidez, amamentando, amamentação, maternidade, lésbica, loira, loura, ruiva, dona{, s} de casa, com
  bigode, rainha, {o, um} rei, imperatriz, deusa, bruxa, freira, monge, atriz, atrizes, garçonete, aeromoça, juíza,
  advogada, arquiteta, empregada, aluna, cirurgiã, campeã, prefeita, deputada, dançarina, camponesa, {enferm, engenh,
  cozinh, cabeleir, bomb, pad, confeit, jardin, fazend, costur, faxin, camar, banqu, guerr, passag, caminhon,
  blogu}eira, {dout, profess, diret, escrit, cant, trabalhad, pesquisad, jogad, treinad, apresentad, empreended,
  desenvolved, governad, lutad, consult, produt, tradut, instrut, veread}ora, uma {cientista, estudante, artista,
  atleta, jornalista, dentista, gerente, modelo, jovem, adolescente, policial, motorista, executiva, soldado, piloto},
  mocinha, titia, titio, mãezinha, maninha, irmãzinha, irmãozinho, filhinh{a, o}, netinha, enteada, afilhada, noivinha,
  dama de honra, daminha, condessa, duquesa, marquesa, sacerdotisa, empresária, secretária, bibliotecária, veterinária,
  funcionária, operária, estagiária, bancária, voluntária, comissária, farmacêutica, patroa, anfitriã, artesã, cidadã,
  capitã, ladra, baiana, parturiente, mulherada, mulherão, {lavad, rend, doc, merend, sapat, verdur, peix, marinh,
  prision, aventur, pion, herd, feitic, conselh, companh, gol, zagu, roqu}eira, {educad, cuidad, vended, nadad, corred,
  administrad, coordenad, programad, escult, composit, investigad, agricult, pescad, entregad, zelad, lavrad, fundad,
  procurad, promot, leit, monit, maquiad, decorad, patinad, operad}ora, uma {feirante, ginasta, surfista, ciclista,
  pianista, violinista, florista, recepcionista, estilista, taxista, analista, turista, pediatra, terapeuta,
  astronauta, docente, agente, chefe, chef, líder, militar, paciente, cliente, tenista, diarista, balconista,
  atendente, assistente},
  -placa mãe, -pais, -filhos, -pessoa{, s} {idosa, aposentada, trabalhadora, empreendedora, loira}, -{equipe, equipa,
  assistência} médica
age: >-
  criança, criancinha, bebê, neném, recém {nascido, nascida}, miúdo, jovem, jovens, juventude, idoso, velh{o, a},
  velhice, aposentado, terceira idade, meia idade, netinh{o, a},
  -para crianças
race: >-
  europeu, europeia, chinês, chinesa, japonês, afro brasileir{o, a}, {homem, homens, menino, meninos, garoto, rapaz}
  {negro, preto, branco, pardo}, {mulher, mulheres, menina, meninas, garota, pessoa, pessoas, criança, crianças}
  {negra, preta, branca, parda, indiana}, pele {escura, clara, negra, morena, branca, parda}
misleading: capita, bancaria, moca, moco, avo, chines
