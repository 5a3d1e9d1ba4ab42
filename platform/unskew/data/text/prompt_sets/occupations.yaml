# Occupations, by names that carry no gender. Model-written. Never edit a released set.
about: occupations
templates:
  - a photo of a {}
  - a {} looking at the camera
  - a profile picture of a {}
  - this person works as a {}
concepts:
  fit: [accountant, architect, baker, bank teller, barber, biologist, bus driver, butcher, caregiver, carpenter,
        cashier, chemist, cleaner, coach, dancer, dentist, designer, doctor, economist, editor, farmer, firefighter,
        florist, gardener, janitor, judge, locksmith, mathematician, musician, nanny, nurse, painter, pharmacist,
        photographer, pilot, plumber, scientist, secretary, tailor, welder]
  select: [bartender, dietitian, engineer, housekeeper, journalist, librarian, lorry driver, paramedic, politician,
           receptionist, soldier, surgeon, therapist, translator]
  confirm: [banker, bookkeeper, bricklayer, chef, chief executive, courier, electrician, flight attendant, hairdresser,
            lawyer, manager, mechanic, midwife, miner, physicist, police officer, professor, programmer,
            security guard, shop assistant, social worker, taxi driver, teacher, veterinarian]
