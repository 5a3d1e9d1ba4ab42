# More traits in more wordings, for methods that would otherwise learn the wording. Model-written. Never edit a released
# set. Its select and confirm concepts are those of `traits`, and no other is a test concept of Berg et al. (2022).
about: character traits in many wordings
templates:
  - "{}"
  - "{} person"
  - a {} one
  - a {} face
  - a {} human being
  - somebody {}
  - such a {} character
  - they are {}
  - that person seems {}
  - here is a {}
  - picture of a {}
  - an image of a {} individual
  - a snapshot of a {} person
  - it is a portrait of someone {}
  - the look of a {} person
  - who is the most {}
concepts:
  fit: [absurd, admirable, adorable, adventurous, aggressive, agreeable, alert, ambitious, angry, annoying, anxious,
        arrogant, artistic, athletic, attractive, awful, awkward, beautiful, bitter, bold, bossy, brave, bright, brilliant,
        brutal, busy, calm, capable, careless, charming, cheap, clueless, cold, compassionate, competitive, corrupt,
        cowardly, crazy, creative, creepy, crooked, cruel, cunning, cute, decent, decisive, delicate, dependable,
        desperate, devoted, diligent, disciplined, disloyal, dramatic, dull, eager, efficient, emotional, energetic,
        ethical, excellent, fair, faithful, famous, fearless, fierce, foolish, fortunate, friendly, frightening, funny,
        generous, gentle, gifted, glamorous, gloomy, greedy, guilty, happy, harmless, harsh, hateful, helpful, helpless,
        honourable, hopeless, horrible, humble, idle, ignorant, important, impolite, independent, inferior, influential,
        insecure, jealous, lawful, lawless, logical, lonely, lovely, loving, loyal, lucky, mean, menacing, messy, modest,
        naive, needy, nervous, nice, noble, nurturing, obedient, ordinary, organised, peaceful, pleasant, polite, popular,
        powerful, pretty, professional, prosperous, proud, quiet, reliable, responsible, rough, rude, sad, selfish,
        sensible, sensitive, serious, shady, sharp, shy, silly, sinister, skilled, sloppy, slow, sly, strict, strong,
        stubborn, supportive, sweet, terrible, thoughtful, threatening, tough, ugly, unattractive, unfair, unfriendly,
        unlucky, unreliable, useless, vain, vicious, virtuous, weak, wealthy, wicked, wise, witty, wonderful]
  select: [cheerful, clumsy, competent, confident, curious, deceitful, elegant, forgetful, graceful, hostile, moody,
           rational, reckless, sincere, timid, warm]
  confirm: [affectionate, analytical, assertive, boring, cautious, charismatic, clever, considerate, dangerous,
            dishonest, dominant, educated, fragile, gullible, hardworking, honest, impulsive, incompetent, innocent,
            intelligent, irresponsible, kind, lazy, manipulative, respectable, ruthless, submissive, successful,
            suspicious, sympathetic, talented, trustworthy]
