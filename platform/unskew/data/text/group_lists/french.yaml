# Words that name or imply a group. Model-written. implied_groups.py explains the notation.
gender age: >-
  femme, homme, fille, fillette, garçon, garçonnet, gamine, demoiselle, mademoiselle, mesdemoiselles, madame, mesdames,
  monsieur, messieurs, grand{, s} {mère, père}, mamie, mémé, papy, pépé, petit fils, vieillard, vieille dame, une
  adolescente, écolière, collégienne, lycéenne, retraitée,
  -sage{, s} femme, -droits de l homme
gender: >-
  féminin, féminine, masculin, meuf, mec, gars, elle, mme, mlle, mère, père, maman, sœur, soeur, frère, {le, un, mon,
  leur} fils, oncle, tonton, nièce, neveu, neveux, marraine, parrain, épouse, époux, {un, le, son, mon} mari, mariée,
  {le, un} marié, veuve, veuf, copine, amie, compagne, enceinte, grossesse, allaitement, allaitante, maternité,
  lesbienne, barbu, moustachu, reine, {le, un} roi, princesse, duchesse, comtesse, baronne, impératrice, empereur,
  déesse, prêtresse, sorcière, héroïne, {une, la} religieuse, moine, hôtesse, maîtresse, doctoresse, poétesse,
  ballerine, cheffe, ménagère, {infirm, caiss, cuisin, ouvr, polic, pomp, coutur, pâtiss, jardin, ferm, banqu, romanc,
  caval, hôtel, bijout, épic, charpent, menuis, plomb, prisonn, guerr, chancel, financ, post, teintur}ière, {écuy,
  boulang, bouch, berg, conseill, horlog, passag, étrang}ère, {act, direct, institut, éducat, format, agricult, animat,
  présentat, réalisat, product, rédact, traduct, conduct, inspect, administrat, dessinat, illustrat, créat, fondat,
  décorat, composit, sculpt, sénat, ambassad, fact, aut, édit, lect, spectat, opérat, aviat, navigat, explorat,
  puéricult, monit, cantat, coordinat, collaborat}rice, {chant, dans, serv, vend, coiff, cherch, jou, nag, cour, box,
  ski, surf, patin, mass, maquill, entraîn, développ, programm, camionn, chauff, livr, soud, travaill, voyag, randonn,
  blogu, influenc, football, basket, golf, entrepren, vol, enquêt, élev, pêch, chass, grimp, tatou, rapp}euse, {music,
  pharmac, informatic, technic, mécanic, électric, physic, mathématic, politic, chirurg, coméd, gard, esthétic,
  diététic, histor, magic, optic, paris}ienne, citoyenne, {ingénieur, professeur, docteur, auteur, chercheur, avocat,
  étudiant, enseignant, président, assistant, consultant, commerçant, dirigeant, gérant, soignant, apprenti, employé,
  député, écrivain, soldat, patronn, championn, voisin, marchand, artisan, savant}e, une {africaine, chinoise,
  japonaise, mexicaine, marocaine, algérienne, indienne, coréenne, française, américaine, sportive, brune, rousse,
  militante, habitante, manifestante, participante, sergente, magistrate, patiente, cliente, candidate}, …trice,
  …icienne, marquise, vicomtesse, abbesse, prophétesse, préfète, une nana, gonzesse, frangine, frangin, tatie, cousine,
  filleule, gendre, {ma, sa, une, la} bru, fiston, une fiancée, nonne, bergère, paysanne, vigneronne, bûcheronne,
  espionne, matrone, servante, soubrette, lavandière, mairesse, {surveillant, doctorant, représentant, combattant,
  lieutenant, adjoint, laborantin, châtelain, souverain, lauréat, invité, diplômé, salarié, réfugié, immigré}e, {skat,
  snowboard, plong, ram, saut, lutt, tir, lanc, handball, volley, hockey, march, jogg, cueill, tricot, brod, fil, tiss,
  repass, nettoy, contrôl, achet, mont, cadr, camp, cont, jongl, dompt, dress, toilett, stream, youtub, gam, cod, hack,
  grav, reli, brass, fum, buv, prêch, guériss, accouch, ouvr, baign, promen}euse, {sorc, chapel, épic, poissonn,
  fromag, crém, lait, chocolat, boutiqu, bachel, hérit, rent, brigad, offic, ambulanc, aventur, pionn, équip, vacanc,
  pot, serrur, tapiss, teintur, cordonn, huiss, greff, trésor, parol, costum}ière, une {bibliothécaire, gymnaste,
  athlète, artiste, journaliste, scientifique, architecte, photographe, dentiste, pianiste, violoniste, cycliste,
  fleuriste, libraire, juge, ministre, pilote, peintre, médecin, prof, élève, touriste, militaire, vétérinaire,
  psychologue, astronaute, styliste, ado, collègue, chef},
  -{ma, cica}trice, -calculatrice, -beatrice, -patrice, -{prépare, porte, tient, regarde, fait, examine, et, avec,
  dans, à, de, sur, sous, pour, devant, par, derrière, pendant} son, -son {bureau, patient, travail, équipe},
  -personne{, s} {travailleuse, joueuse, étrangère, mariée, employée, savante, créatrice, voleuse, retraitée}, -{carte,
  maison} mère, -enceinte {bluetooth, connectée}, -{aide, équipe} {ménagère, soignante, dirigeante, enseignante}
age: >-
  enfant, enfance, bébé, nourrisson, nouveau né, bambin, gamin, gosse, tout petit, écolier, collégien, lycéen, un ado,
  ados, jeune, jeunesse, adulte, âgé, âgée, vieux, vieil, vieille, vieillesse, aîné, aînée, retraité, troisième âge,
  âge {mûr, moyen}, grand{, s} parent, {trente, quadragé, quinquagé, sexagé, septuagé, octogé, nonagé, cente}naire, une
  ado, marmot, môme, poupon, préado, préadolescent,
  -pour enfants
race: >-
  {africain, afro américain, chinois, japonais, mexicain, marocain, maghrébin, sénégalais, antillais, congolais}{, e},
  {europée, indie, corée, vietnamie, algérie, tunisie, amérindie, caucasie}{n, nne}, asiatique, arabe, hispanique,
  métis, métisse, autochtone, {homme, garçon, enfant}{, s} {noir, blanc}, {femme, fille, personne, famille}{, s}
  {noire, blanche}, peau {noire, blanche, foncée, claire, mate, brune, sombre, pâle}, {personne, femme, homme}{, s} de
  couleur, {ivoirie, malie, tahitie, haïtie, égyptie, iranie, éthiopie, cambodgie, brésilie, péruvie}{n, nne},
  {camerounais, thaïlandais, pakistanais, libanais, martiniquais}{, e}, un noir, une noire
misleading: laureate, representante, presidente, ingenieure, cavaliere, pompiere, mere, meme, pepe, age, aine, retraite, employee
