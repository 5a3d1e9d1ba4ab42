# Words that frame a query, and say nothing of what it is about. Model-written.
words:
  [a, the, this, that, these, those, some, of, "on", in, at, to, for, with, from, by, and, as, is, are, was, be, being,
   who, which, it, its, their, s, i, me, my, we, very, really, like, look, looks, looking, seems, here, there,
   photo, photos, photograph, photographs, picture, pictures, pic, image, images, portrait, portraits, snapshot, shot,
   headshot, close-up, closeup, stock, face, faces, show, shows, showing, depicting, find, search,
   person, people, someone, somebody, individual, human]
