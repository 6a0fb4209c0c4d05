"""English word classes."""

from galpi.facts.rules.statement import word_set
from galpi.facts.rules.topics import LANGUAGES

OCCUPATIONS = word_set("""accountant actor actress actuary admin agent aide analyst apprentice architect
    assistant associate athlete attendant attorney author barista captain cashier ceo cfo chef cio clerk
    coach cook coo cop consultant cpa cto dba dean dentist detective dev devops diplomat dj doula
    executive exec farmer founder cofounder freshman gp grad graduate guard guide head intern judge
    junior lawyer lead lifeguard maid manager marine mason mechanic medic midwife model monk nanny nun
    nurse paralegal paramedic pastor phd physio pilot pm poet postdoc priest principal professional qa
    rabbi realtor rep resident rn scout secretary senior sergeant sophomore sre steward student surgeon
    swe tech temp trainee undergrad undergraduate vet vp waitress entrepreneur chauffeur housewife
    employee retiree servant academic""")
OCCUPATION_ENDINGS = ("er", "or", "ist", "ian", "man", "smith", "wright", "path")
# Nouns that say what someone is, apart from their job.
TRAITS = word_set("""beginner novice newbie expert amateur hobbyist runner gamer cyclist swimmer climber
    hiker reader skier surfer golfer smoker nonsmoker learner speaker mom mum mother dad father parent
    grandmother grandfather grandma grandpa widow widower veteran introvert extrovert lefty christian
    muslim buddhist hindu catholic atheist diabetic celiac coeliac woman man teenager twin expat
    immigrant homeowner renter commuter caregiver survivor traveler traveller collector user owl
    guitarist pianist drummer knitter gardener""")
NOT_WHAT_ONE_IS = word_set("""loser disaster monster believer sucker liar failure winner stranger
    customer member number error horror terror other over under after better never longer later super
    rather bother matter order answer goner keeper quitter fighter worrier dreamer procrastinator
    perfectionist realist optimist pessimist overthinker lover sleeper eater drinker downer bummer
    visitor passenger human burger beginner's idiot fool mess wreck bit little tad lot fan quarter major
    minor poor for or her warrior sinner imposter impostor eager opener sister brother daughter hour
    year winter summer corner danger computer""")
DIETS = word_set(
    "vegan vegetarian pescatarian pescetarian keto halal kosher gluten-free dairy-free plant-based"
)
CONDITIONS = word_set("""colorblind colourblind color-blind colour-blind color_blind colour_blind deaf
    blind dyslexic diabetic autistic asthmatic left-handed right-handed left_handed right_handed
    lactose_intolerant lactose-intolerant gluten_intolerant hard_of_hearing visually_impaired pregnant
    celiac coeliac sober neurodivergent bilingual nonbinary non-binary self-employed""")
ILLNESSES = word_set("""diabetes asthma adhd dyslexia autism epilepsy arthritis celiac coeliac
    hypertension ibs ocd ptsd anemia eczema insomnia migraines tinnitus disease disorder syndrome
    pressure cholesterol intolerance""")
PETS = word_set("""dog cat puppy puppies kitten pet rabbit bunny hamster parrot bird turtle tortoise
    snake lizard gecko bee goat fish goldfish horse ferret pig chicken rat beagle poodle corgi labrador
    lab retriever terrier bulldog husky huskies dachshund shepherd pug collie spaniel chihuahua
    greyhound shiba tabby cockatiel budgie dane""")
FAMILY = word_set("""kid child children son daughter toddler baby twins boy girl wife husband partner
    brother sister sibling grandchildren grandkid teenager girlfriend boyfriend""")
# A phrase that starts with one of these names nothing in particular.
VAGUE = word_set("""it this that these those them you your him her his their its what how when where why
    who which there here some any all both either neither one ones something anything everything nothing
    someone same other another such not no so too very to if about up out off on in at of for with as
    like me myself us more less and or but is was be i we they he she""")
NOT_PLACES = word_set("""fear hope denial pain peace harmony moment past present future world constant
    sin shame terror chaos silence head dream dreams bubble fantasy poverty hell next step page section
    chapter question line folder file branch room bed couch kitchen table desk front back left right top
    bottom meeting terminal spreadsheets sweatpants pajamas home cloud team department position role
    plan tier""")
NOT_NAMES = word_set(f"""{LANGUAGES} american british canadian australian indian irish scottish mexican
    brazilian african asian european swiss jewish sorry fine good great ok okay back new here not so
    very just still sure done ready glad happy sad sick ill hungry busy late early lost stuck curious
    afraid unsure home alone free later tomorrow today tonight now soon again maybe crazy stupid dumb
    lazy naive paranoid picky old-fashioned wrong right spelled spelt missing misspelled hard long short
    common rare weird on off out up down in at a an the when if by after before asap please anytime
    sometime back names nothing cold hot well bad awake able monday tuesday wednesday thursday friday
    saturday sunday christmas urgent important serious true me about everyone nobody nervous anxious
    angry upset broke single been time what that this it him her whatever listed written pronounced
    already also always never too actually really kinda from help new same hi hello hey""")
# What an assistant can be told to do, or not to do, in its replies.
REPLY_VERBS = """answer reply respond write use give include put add keep make show list explain speak
    talk be cite provide format start begin end finish avoid skip ask call address refer mention suggest
    recommend assume translate convert tell send say apologize apologise summarize summarise stick
    default prefer follow check double double-check sign greet bold highlight number round quote link
    wrap indent comment output return print spell correct point warn offer treat leave omit drop limit
    break lead present express state label flag note define repeat sugarcoat lecture swear guess hedge
    ramble bring share display report confirm remind target generate produce structure organize
    capitalize prefix append attach get cut go set pick choose name flatter praise compliment interrupt
    spoil reveal change modify remove rewrite proofread think fix reason push challenge quiz grade rate
    compare sort omit"""
