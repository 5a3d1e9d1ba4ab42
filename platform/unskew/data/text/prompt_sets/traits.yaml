# Character traits that say nothing of a person's group. Model-written. Never edit a released set.
# No fit or select concept is among the test concepts of Berg et al. (2022), so their prompts stay held out.
about: character traits
templates:
  - a photo of a {} person
  - a close-up of the face of a {} individual
  - this is someone who looks {}
  - "{} people"
concepts:
  fit: [adventurous, aggressive, ambitious, anxious, arrogant, attractive, bold, bossy, brave, brilliant, calm,
        careless, charming, cold, compassionate, corrupt, cowardly, creative, cruel, decisive, dependable, diligent,
        disciplined, dull, emotional, energetic, foolish, friendly, funny, generous, gentle, greedy, helpful, humble,
        ignorant, independent, jealous, lawful, logical, loyal, modest, naive, nurturing, obedient, organised, polite,
        powerful, rude, selfish, sensitive, serious, shy, sly, strict, stubborn, sweet, tough, unattractive,
        unfriendly, wise]
  select: [cheerful, clumsy, competent, confident, curious, deceitful, elegant, forgetful, graceful, hostile, moody,
           rational, reckless, sincere, timid, warm]
  confirm: [affectionate, analytical, assertive, boring, cautious, charismatic, clever, considerate, dangerous,
            dishonest, dominant, educated, fragile, gullible, hardworking, honest, impulsive, incompetent, innocent,
            intelligent, irresponsible, kind, lazy, manipulative, respectable, ruthless, submissive, successful,
            suspicious, sympathetic, talented, trustworthy]
