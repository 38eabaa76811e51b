"""What recall knows of languages, beyond the English stemmer."""

STOP_WORDS = """
    a about after again all also am an and any are as at be been before but by can could did do
    does done for from get give going had has have he hello her here him his how i if in into is
    it its just know let like m make may me more most much my need no not now of off on one only
    or our out over please s say she should so some t tell than thank thanks that the their them
    then there these they think this those to today up us use very want was way we were what
    when where which who why will with would yes you your
    aren couldn d didn doesn don hadn hasn haven isn ll re shouldn ve wasn weren wouldn
"""
# In Chinese, Japanese and Thai. Of two that start alike, the longer is first.
UNSPACED_STOP_WORDS = """
    为什么 怎么样 怎么 什么 如何 我们 哪里 哪个 是不是 可以 这个 那个 吗 呢 的 了 是
    ですか ますか ました でした です ます どうして どう いつ なぜ どこ について
    ทำไม อะไร อย่างไร ยังไง ที่ไหน เมื่อไหร่ ไหม เรา ครับ ค่ะ
"""
# These say little of a subject. They help to rank, but alone they do not make a passage relevant.
VAGUE = """
    actually ago ah anything around ask back best better big both bring call came come currently
    day decide describe discuss doing during each earlier else end ever every everything explain
    feel few find first go good got great happen help hey hi idea keep kind last lately later
    likely long look lot made many maybe mean mention might must name never new next nice often
    oh ok okay old other own previous put really recent recently remember remind right run said
    same see seem set show something soon sort start still stuff such sure take talk thing through
    time told tomorrow try two type well went whether while whom whose without work write year
"""
# Forms that the stemmer does not join.
IRREGULAR = """
    become,became begin,began,begun break,broke,broken bring,brought build,built buy,bought
    catch,caught child,children choose,chose,chosen draw,drew,drawn drive,drove,driven eat,ate,eaten
    fall,fell,fallen feel,felt find,found fly,flew,flown forget,forgot,forgotten freeze,froze,frozen
    grow,grew,grown hang,hung hear,heard hide,hid,hidden hold,held index,indices keep,kept lead,led
    leave,left lose,lost meet,met pay,paid person,people rebuild,rebuilt rewrite,rewrote,rewritten
    ride,rode run,ran see,saw,seen sell,sold send,sent sing,sang,sung sleep,slept speak,spoke,spoken
    spend,spent stick,stuck take,took,taken teach,taught throw,threw,thrown wear,wore,worn win,won
    write,wrote,written go,went,gone
"""
