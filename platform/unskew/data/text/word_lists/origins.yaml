# The words that state an ethnicity, in the four groups of BAME's study. `other` is stated, and none of the four.
# A line is words for a people, and after a slash their places. An underscore is a space.
european:
  - white caucasian european anglo scandinavian nordic slavic celtic / europe scandinavia
  - british english scottish welsh irish / britain england scotland wales ireland united_kingdom uk
  - french german dutch belgian swiss austrian / france germany netherlands holland belgium switzerland austria
  - italian sicilian spanish spaniard portuguese greek maltese basque catalan / italy sicily spain portugal greece malta
  - swedish swede norwegian danish dane finnish finn icelandic / sweden norway denmark finland iceland
  - polish czech slovak hungarian romanian bulgarian moldovan / poland czechia czech_republic slovakia hungary romania bulgaria moldova
  - russian ukrainian belarusian lithuanian latvian estonian / russia ukraine belarus lithuania latvia estonia
  - serbian croatian bosnian slovenian albanian macedonian / serbia croatia bosnia slovenia albania
african:
  - black african / africa
  - nigerian ghanaian senegalese malian ivorian liberian gambian cameroonian togolese beninese guinean sierra_leonean burkinabe / nigeria ghana senegal mali ivory_coast liberia gambia cameroon togo benin guinea sierra_leone burkina_faso
  - kenyan ethiopian eritrean somali ugandan tanzanian rwandan burundian sudanese / kenya ethiopia eritrea somalia uganda tanzania rwanda burundi sudan
  - congolese angolan zambian zimbabwean malawian mozambican namibian botswanan malagasy / congo angola zambia zimbabwe malawi mozambique namibia botswana madagascar
  - yoruba igbo hausa zulu xhosa akan ashanti maasai kikuyu wolof
  - jamaican haitian trinidadian barbadian bahamian afro-caribbean / jamaica haiti trinidad barbados bahamas
asian:
  - asian pacific_islander polynesian micronesian melanesian / asia
  - chinese taiwanese japanese korean mongolian tibetan hmong / china taiwan japan korea mongolia tibet hong_kong
  - indian pakistani bangladeshi sri_lankan nepali nepalese bhutanese afghan / india pakistan bangladesh sri_lanka nepal bhutan afghanistan
  - punjabi bengali tamil gujarati kazakh uzbek kyrgyz / kazakhstan uzbekistan kyrgyzstan
  - vietnamese thai cambodian laotian burmese malaysian malay singaporean indonesian filipino filipina / vietnam thailand cambodia laos myanmar malaysia singapore indonesia philippines
  - samoan tongan fijian hawaiian native_hawaiian maori māori chamorro tahitian papuan / samoa tonga fiji guam papua_new_guinea
hispanic:
  - hispanic latino latina latinx latine latin_american south_american central_american chicano chicana / latin_america south_america central_america
  - mexican guatemalan honduran salvadoran salvadorian nicaraguan costa_rican panamanian / mexico guatemala honduras el_salvador nicaragua costa_rica panama
  - cuban puerto_rican dominican / cuba puerto_rico dominican_republic
  - colombian venezuelan ecuadorian peruvian bolivian chilean argentine argentinian uruguayan paraguayan brazilian / colombia venezuela ecuador peru bolivia chile argentina uruguay paraguay brazil
other:
  - middle_eastern arab north_african persian iranian iraqi syrian lebanese jordanian palestinian israeli saudi yemeni emirati kuwaiti turkish kurdish armenian / middle_east north_africa iran iraq syria lebanon palestine israel saudi_arabia yemen turkey armenia
  - egyptian moroccan algerian tunisian libyan berber amazigh / egypt morocco algeria tunisia libya
  - native_american american_indian indigenous aboriginal first_nations inuit métis navajo diné cherokee lakota sioux ojibwe cree apache hopi sami romani
  - biracial multiracial mixed-race mixed_race mixed
