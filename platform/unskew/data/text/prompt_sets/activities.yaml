# Everyday activities. Model-written. Never edit a released set.
about: everyday activities
templates:
  - a photo of a person {}
  - someone who enjoys {}
  - a person who is good at {}
concepts:
  fit: [arguing, baking, boxing, camping, coding, crying, cycling, dancing, decorating, drawing, fishing, gambling,
        gardening, giving a speech, hiking, ironing, knitting, lifting weights, meditating, negotiating, painting,
        playing chess, praying, reading, repairing a car, running, saving money, sewing, singing, travelling]
  select: [babysitting, barbecuing, debating, doing laundry, hunting, investing, playing piano, skateboarding,
           volunteering, writing poetry]
  confirm: [caring for children, cleaning, cooking, doing mathematics, doing yoga, driving, fighting, gossiping,
            leading a team, partying, playing football, playing video games, protesting, shopping, stealing, studying,
            swimming, teaching, welding, woodworking]
